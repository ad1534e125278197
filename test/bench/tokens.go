package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/duckherd/duckherd/test/drive"
)

var transcript = flag.Bool("transcript", false, "print all that the model reads in the work \"tokens\"")

// turn is one call of a scripted model.
type turn struct {
	tool      string
	arguments drive.Object
	// fails says that it is a mistake, and isBare that it asks for a whole large table.
	fails, isBare bool
}

func asks(sql string) turn { return turn{tool: "execute_query", arguments: drive.Object{"sql": sql}} }

func describes(name string) turn {
	return turn{tool: "describe", arguments: drive.Object{"name": name}}
}

func searches(words string) turn {
	return turn{tool: "search_catalog", arguments: drive.Object{"query": words}}
}

func (t turn) bare() turn {
	t.isBare = true
	return t
}

func (t turn) mistaken() turn {
	t.fails = true
	return t
}

func (t turn) dry() turn {
	t.arguments["dry_run"] = true
	return t
}

var tpchHour = []turn{
	{tool: "describe"},
	searches("customer country"),
	describes("lineitem"),
	describes("orders"),
	{tool: "list_columns", arguments: drive.Object{"table": "customer"}},
	asks("FROM lineitem").bare(),
	asks("FROM nation"),
	asks("FROM customer LIMIT 5"),
	asks("SELECT o_orderstatus, sum(o_total) FROM orders GROUP BY ALL").mistaken(),
	asks("SELECT o_orderstatus, sum(o_totalprice) FROM orders GROUP BY ALL ORDER BY 1"),
	asks("SELECT count(*) FROM customers").mistaken(),
	asks("SELECT count(*) FROM customer WHERE c_mktsegment = 'Automobile'"),
	asks(`SELECT n_name, sum(l_extendedprice * (1 - l_discount)) AS revenue FROM lineitem
		JOIN orders ON o_orderkey = l_orderkey JOIN customer ON c_custkey = o_custkey
		JOIN nation ON n_nationkey = c_nationkey GROUP BY ALL ORDER BY revenue DESC`),
	asks("SELECT strftime(o_orderdate, '%Y-%m') AS month, count(*), sum(o_totalprice) FROM orders GROUP BY 1 ORDER " +
		"BY 1"),
	asks(`CREATE TABLE best AS SELECT c_custkey, c_name, sum(o_totalprice) AS spent, 'new' AS tier
		FROM customer JOIN orders ON c_custkey = o_custkey GROUP BY ALL ORDER BY spent DESC LIMIT 100`),
	asks("UPDATE best SET tier = 'gold' WHERE spent > (SELECT median(spent) FROM best)").dry(),
	asks("UPDATE best SET tier = 'gold' WHERE spent > (SELECT median(spent) FROM best)"),
	asks("FROM best ORDER BY spent DESC LIMIT 10"),
	{tool: "list_history", arguments: drive.Object{"writes_only": true}},
}

var folderHour = []turn{
	{tool: "describe"},
	searches("customer"),
	describes("sales/2025-01.csv"),
	describes("customers.csv"),
	describes("products.xlsx"),
	asks("FROM 'sales/2025-01.csv'").bare(),
	asks("FROM 'support/tickets.json' LIMIT 3"),
	asks("FROM 'bank.csv' LIMIT 5"),
	asks("FROM 'lager.csv' LIMIT 5"),
	asks("SELECT count(*), sum(Amount) FROM 'sales/*.csv'"),
	asks("SELECT Region, sum(Revenue) FROM 'sales/*.csv' GROUP BY ALL").mistaken(),
	asks("SELECT Region, sum(Amount) FROM 'sales/*.csv' GROUP BY ALL ORDER BY 1"),
	asks("SELECT count(*) FROM 'customer.csv'").mistaken(),
	asks(`SELECT c.country, sum(s.Amount) AS revenue FROM 'sales/*.csv' s
		JOIN 'customers.csv' c USING (customer_id) GROUP BY ALL ORDER BY revenue DESC`),
	asks(`SELECT p.name, sum(s.Units) AS units FROM 'sales/*.csv' s
		JOIN 'products.xlsx' p USING (product_id) GROUP BY ALL ORDER BY units DESC, name LIMIT 10`),
	asks("SELECT sum(Menge) FROM 'lager.csv'"),
	asks("CREATE TABLE sales AS FROM 'sales/*.csv'"),
	asks("COPY (SELECT Region, sum(Amount) AS revenue FROM sales GROUP BY ALL) TO 'by_region.csv'"),
}

// tokens counts the characters that a model reads, beside those of the binary of -baseline.
func (b *bench) tokens() []row {
	var report []row
	ours := b.readings(b.binary)
	theirs := make([]reading, len(ours))
	if *baseline != "" {
		theirs = b.readings(*baseline)
	}
	for i, own := range ours {
		r := row{work: own.what, ours: humanize.Comma(int64(own.chars)) + " characters"}
		if other := theirs[i].chars; other > 0 {
			r.theirs = "the baseline " + humanize.Comma(int64(other))
			r.ratio = times(float64(own.chars), float64(other)) + " the size"
		}
		report = append(report, r)
	}
	return report
}

// reading is some text that a model reads.
type reading struct {
	what  string
	chars int
}

func (b *bench) readings(binary string) []reading {
	defer func(dir, own string) { b.dir, b.binary = dir, own }(b.dir, b.binary)
	defer b.cleanUp()
	tpch, empty := b.database(fmt.Sprintf("CALL dbgen(sf = %g)", *scale)), b.database("SELECT 1")
	bare, folder := check(os.MkdirTemp(b.dir, "project")), check(os.MkdirTemp(b.dir, "project"))
	b.dir = folder
	b.writeFolder()
	b.dir, b.binary = bare, binary
	s := b.withDefaultCaps(tpch)
	all := slices.Concat(s.introduction(), s.spend("an hour on TPC-H", tpchHour))
	b.dir = folder
	return append(all, b.withDefaultCaps(empty).spend("an hour on 30 files", folderHour)...)
}

// introduction is what a host gives its model before the first call.
func (s *server) introduction() []reading {
	var list struct {
		Result struct {
			Tools []struct {
				Name        string          `json:"name"`
				Description string          `json:"description"`
				InputSchema json.RawMessage `json:"inputSchema"`
			}
		}
	}
	must(json.Unmarshal(answer(s.Send("tools/list", nil)), &list))
	var discovered struct{ Result struct{ Instructions string } }
	must(json.Unmarshal(answer(s.Send("server/discover", drive.Object{"_meta": drive.Modern(false)})), &discovered))
	tools := read("tools/list", string(check(json.Marshal(list.Result.Tools))))
	return []reading{
		{"the tool list and the instructions", tools + read("instructions", discovered.Result.Instructions)},
		{"the tool list alone", tools},
	}
}

// spend counts the text of each reply, which is the one copy of it that a host passes on.
func (s *server) spend(hour string, script []turn) []reading {
	var all, bare int
	for _, t := range script {
		var reply struct {
			Result struct {
				Content []struct{ Text string }
				IsError bool
			}
		}
		line := <-s.Tool(t.tool, t.arguments).Line
		must(json.Unmarshal(line, &reply))
		if reply.Result.Content == nil || reply.Result.IsError != t.fails {
			panic(fmt.Sprintf("%s %v gave %.600s", t.tool, t.arguments, line))
		}
		for _, item := range reply.Result.Content {
			chars := read(fmt.Sprint(t.tool, " ", t.arguments), item.Text)
			if all += chars; t.isBare {
				bare += chars
			}
		}
	}
	return []reading{{hour, all}, {"the same but for its bare FROM", all - bare}}
}

func read(asked, text string) (chars int) {
	chars = utf8.RuneCountInString(text)
	if *transcript {
		log.Printf("> %s\n%d: %s\n", strings.Join(strings.Fields(asked), " "), chars, text)
	}
	return chars
}
