package plan

import (
	"maps"
	"sync"

	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// A function that is not listed here is never called a second time. It may be volatile, as nextval is,
// or have lost some of its arguments in binding, as quantile has.
var (
	// strictFunctions give NULL for NULL.
	strictFunctions = sqltext.Words(`+ - * / // % || ~~ !~~ ~~* !~~* ~~~ ^@ ->> like_escape not_like_escape ilike_escape
		abs ceil ceiling floor round trunc sign sqrt pow power ln log exp
		lower lcase upper ucase trim ltrim rtrim strip_accents nfc_normalize replace translate reverse
		substr substring left right lpad rpad length len strlen instr strpos position
		contains prefix suffix starts_with ends_with string_split str_split split
		regexp_matches regexp_full_match regexp_replace regexp_extract md5
		year quarter month week day hour minute second dayofweek dayofmonth dayofyear isodow isoyear yearweek
		dayname monthname last_day epoch epoch_ms date_part datepart date_trunc datetrunc date_diff datediff
		date_sub time_bucket make_date make_timestamp strftime strptime try_strptime timezone to_timestamp
		to_years to_quarters to_months to_weeks to_days to_hours to_minutes to_seconds
		struct_extract array_extract list_extract list_contains json_extract_string`)
	lenientFunctions = sqltext.Words(`concat concat_ws greatest least list_value row struct_pack error hash format
		printf & | ^ ** << >> @ xor add subtract multiply divide mod fdiv fmod gcd lcm even round_even
		roundbankers cbrt log2 log10 sin cos tan asin acos atan atan2 radians degrees pi isnan isinf isfinite
		char_length character_length ascii chr unicode ord repeat split_part string_to_array left_grapheme
		regexp_extract_all regexp_split_to_array regexp_escape not_ilike_escape sha1 sha256 hex url_decode url_encode
		levenshtein editdist3 damerau_levenshtein hamming jaccard jaro_similarity jaro_winkler_similarity
		parse_filename parse_dirname parse_path
		weekday weekofyear decade century millennium era millisecond microsecond epoch_us epoch_ns julian datesub
		make_time make_timestamptz to_decades to_milliseconds to_microseconds
		array_length array_contains list_has array_has list_has_any list_has_all list_position list_slice array_slice
		list_concat list_distinct list_element map_extract map_extract_value map_keys map_contains cardinality
		json_extract json_extract_path json_extract_path_text json_array_length json_type json_valid json_exists
		json_contains json_keys json_value enum_code`)
	// clockFunctions keep their value for the length of a transaction.
	clockFunctions = sqltext.Words(`now current_date today current_localtimestamp get_current_timestamp
		transaction_timestamp`)
	aggregates = sqltext.Words(`count count_star count_if sum avg mean min max first
		bool_and bool_or stddev stddev_samp stddev_pop var_samp var_pop`)
	// tableFunctions make rows of their arguments alone.
	tableFunctions = sqltext.Words(`range generate_series unnest`)
	// harmlessNames stand before a parenthesis, and are keywords, types, or functions that have no effects.
	harmlessNames = sqltext.Words(`select from where and or not in as on join using values exists over filter by lateral
		when then else cast try_cast coalesce nullif decimal numeric varchar struct enum map interval extract
		having union all except intersect between any rollup cube sets distinct
		count sum min max list range generate_series unnest`)
)

// PureNames returns the keywords and built-in functions whose value is known to depend on their arguments alone.
var PureNames = sync.OnceValue(func() map[string]bool {
	pure := map[string]bool{}
	for _, names := range []map[string]bool{strictFunctions, lenientFunctions, aggregates, harmlessNames} {
		maps.Copy(pure, names)
	}
	return pure
})

// IsScalar reports whether a name is that of a built-in scalar function that can be called again.
func IsScalar(name string) bool {
	return strictFunctions[name] || lenientFunctions[name] || clockFunctions[name]
}
