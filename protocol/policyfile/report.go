package policyfile

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/duckherd/duckherd/actors/op"
)

// personalWords say, by the words in a column's name, what it seems to hold.
var personalWords = []struct{ kind, words string }{
	{"an e-mail address", "email e_mail mail emailaddress"},
	{"a phone number", "phone telephone mobile cellphone fax tel phonenumber"},
	{"a person's name", "first_name last_name full_name given_name family_name middle_name maiden_name " +
		"firstname lastname fullname surname contact_name customer_name employee_name patient_name username user_name"},
	{"an address", "address addr street postcode postal_code postalcode zip zipcode ip"},
	{"a date of birth", "birth birthdate birthday dob born"},
	{"pay", "salary salaries wage wages income compensation bonus"},
	{"an official number", "ssn social_security passport national_id tax_id license_number licence_number"},
	{"a bank account or a card", "iban credit_card card_number creditcard cvv account_number"},
	{"a secret", "password passwd pwd secret token api_key apikey"},
	{"a sensitive trait", "gender sex ethnicity religion diagnosis disability"},
}

var (
	wordBreak = regexp.MustCompile(`([a-z])([A-Z0-9])`)
	nonWord   = regexp.MustCompile(`[^a-z0-9]+`)
	plainPart = regexp.MustCompile(`^[\pL_][\pL\d_]*$`)
)

func kindByName(column string) string {
	name := "_" + nonWord.ReplaceAllString(strings.ToLower(wordBreak.ReplaceAllString(column, "${1}_$2")), "_") + "_"
	for _, personal := range personalWords {
		for word := range strings.FieldsSeq(personal.words) {
			if strings.Contains(name, "_"+word+"_") {
				return personal.kind
			}
		}
	}
	return ""
}

// spell returns a name as a policy file has it.
func spell(parts ...string) string {
	spelled := slices.Clone(parts)
	for i, part := range parts {
		if !plainPart.MatchString(part) {
			spelled[i] = `"` + strings.ReplaceAll(part, `"`, `""`) + `"`
		}
	}
	return strings.Join(spelled, ".")
}

// Suggestion is a column that looks personal.
type Suggestion struct {
	Column    string `json:"column"`
	LooksLike string `json:"looksLike"`
}

// Suggest returns the columns of tables that look personal, by their names or their values.
func Suggest(all op.PolicyReview) []Suggestion {
	found := []Suggestion{}
	for _, table := range all.Tables {
		for _, column := range table.Columns {
			kind := cmp.Or(column.LooksLike, kindByName(column.Name))
			if kind != "" && (!table.IsView || table.ReadsFiles) { // another view has only what is left of its tables
				found = append(found, Suggestion{spell(append(slices.Clip(table.Name), column.Name)...), kind})
			}
		}
	}
	return found
}

// Draft returns a file that hides the columns that look personal.
func Draft(all op.PolicyReview) string {
	var file strings.Builder
	if slices.ContainsFunc(all.Tables, func(table op.SeenTable) bool { return table.ReadsFiles }) {
		file.WriteString("# Views over files, and the tables of a SQLite file or a workbook, " +
			"were judged by their columns' names alone.\n" +
			"# Each is seen only if a rule names it, as rows: {sales: \"true\"} does.\n")
	}
	suggestions := Suggest(all)
	if len(suggestions) == 0 {
		return file.String() + "# No column looks personal, by its name or its first values.\nrules: []\n"
	}
	file.WriteString("# A draft, from the names of columns and their first values. Read it: a guess may miss some.\n" +
		"rules:\n  - hide:\n")
	for _, s := range suggestions {
		name := s.Column
		if strings.Contains(name, `"`) {
			name = strconv.Quote(name)
		}
		fmt.Fprintf(&file, "      - %s # %s\n", name, s.LooksLike)
	}
	return file.String()
}

// Describe says what a policy shows and hides, for a person.
func Describe(review op.PolicyReview) (lines []string) {
	for _, table := range review.Tables {
		var columns, details []string
		for _, column := range table.Columns {
			if columns = append(columns, spell(column.Name)); column.Mask != "" {
				details = append(details, "mask: "+spell(column.Name)+" is "+column.Mask)
			}
		}
		if table.Hidden != nil {
			details = append(details, "hidden: "+strings.Join(table.Hidden, ", "))
		}
		for _, condition := range table.Rows {
			details = append(details, "rows: "+condition)
		}
		if table.CopyOf != nil {
			details = append(details, "looks like a copy of "+spell(table.CopyOf...)+", and so has its rules")
		}
		name := spell(table.Name...)
		if table.IsView {
			name += " (view)"
		} else if table.ReadOnly {
			name += " (read-only)"
		}
		lines = append(lines, name+": "+strings.Join(columns, ", "))
		for _, detail := range details {
			lines = append(lines, "  "+detail)
		}
	}
	for _, table := range review.Hidden {
		lines = append(lines, "not seen: "+spell(table.Name...)+" ("+table.Why+")")
	}
	return lines
}
