package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	benchMask, benchFilter = "'***' || right(c_phone, 2)", "o_orderpriority <> '5-LOW'"
	// byHand has the same effect as the policy, on a query that follows it.
	byHand = "WITH customer AS NOT MATERIALIZED (SELECT * REPLACE (" + benchMask +
		" AS c_phone) FROM main.customer), " +
		"orders AS NOT MATERIALIZED (FROM main.orders WHERE " + benchFilter + ")"
)

// policyCost runs TPC-H and a lookup under a mask and a row filter, beside the same written by hand.
func (b *bench) policyCost() []row {
	setUp := fmt.Sprintf("CALL dbgen(sf = %g)", *scale)
	database := b.database(setUp)
	policy := database + ".yaml"
	must(os.WriteFile(policy, fmt.Appendf(nil, "rules: [{mask: {customer.c_phone: %q}, rows: {orders: %q}}]", benchMask,
		benchFilter), 0o600))
	free := b.duckherd(database, "--release-after", "0", "--no-checks")
	bound := b.duckherd(database, "--policy", policy)

	queries := gjson.GetBytes(free.query("SELECT query FROM tpch_queries()"),
		"result.structuredContent.rows.#.0").Array()
	underPolicy, written, atFirst, writtenAtFirst := samples{0}, samples{0}, samples{0}, samples{0}
	for _, query := range queries {
		sql := byHand + " " + query.Str
		if rest, ok := strings.CutPrefix(query.Str, "WITH"); ok {
			sql = byHand + "," + rest
		}
		var ours, theirs samples
		for range 5 {
			ours.time(func() { bound.query(query.Str) })
			theirs.time(func() { free.query(sql) })
		}
		atFirst[0], writtenAtFirst[0] = atFirst[0]+ours[0], writtenAtFirst[0]+theirs[0]
		underPolicy[0], written[0] = underPolicy[0]+slices.Min(ours), written[0]+slices.Min(theirs)
	}

	var ours, theirs, apart samples
	alone := b.duckherd(b.database(setUp), "--release-after", "0", "--no-checks")
	for turn := range 8 { // in runs, as one client's calls come
		lookUp := func(s *server, into *samples, condition string) {
			for key := turn * 100; key < (turn+1)*100; key++ {
				into.time(func() {
					s.query(fmt.Sprint("SELECT o_totalprice FROM orders WHERE o_orderkey = ", key, condition))
				})
			}
		}
		lookUp(bound, &ours, "")
		lookUp(free, &theirs, " AND "+benchFilter)
		lookUp(alone, &apart, " AND "+benchFilter)
	}
	return []row{
		slower("TPC-H under a policy, best of 5 of each", underPolicy, "by hand", written),
		slower("TPC-H under a policy, the first run of each", atFirst, "by hand", writtenAtFirst),
		slower("a lookup under a policy", ours, "by hand", theirs),
		slower("a lookup with no policy, beside a client that has one", theirs, "on a daemon without", apart),
	}
}
