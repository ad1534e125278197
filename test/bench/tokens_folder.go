package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// writeFolder fills the working folder with the 30 data files of a small shop.
func (b *bench) writeFolder() {
	random := rand.New(rand.NewPCG(1, 1))
	for month := time.January; month <= time.December; month++ {
		b.writeFile(fmt.Sprintf("sales/2025-%02d.csv", month), monthOfSales(month, random))
	}
	stock, pieces := "Lagerbestand März\nArtikel;Menge;Preis\n", 0
	bank := "Date,Description,Amount\n"
	for i := range 120 {
		n := 1000 + random.IntN(9000)
		stock += fmt.Sprintf("Artikel %d;%d.%03d;%d,%02d\n", i, n/1000, n%1000, random.IntN(90), random.IntN(100))
		bank += fmt.Sprintf("%02d/%02d/2025,Payment %d,$%d.50\n", 1+i%12, 1+i/10, i, random.IntN(900))
		pieces += n
	}
	b.writeFile("lager.csv", stock+fmt.Sprintf("Summe;%d.%03d;\n", pieces/1000, pieces%1000))
	b.writeFile("bank.csv", bank)
	b.writeFile("hr/staff.csv", "name,city,hired\nJos\xe9,M\xe1laga,2021-03-01\nZo\xeb,K\xf6ln,2023-09-15\n")
	b.writeFile("support/agents.csv", "agent_id,name\n1,Ada\n2,Bo\n3,Cy\n")
	b.writeFile("web/campaigns.tsv", "campaign\tbudget\nspring\t1200\nsummer\tn/a\nautumn\t800\n")
	b.writeFile("README.md", "The shop's exports.\n")

	var script strings.Builder
	for _, f := range tidyFiles {
		fmt.Fprintf(&script, "COPY (SELECT %s FROM range(1, %d) t(n)) TO '%s' %s;", f.columns, f.rows+1, f.name,
			f.options)
	}
	cmd := exec.Command(b.binary, "query", "--standalone", "--read-write", "--state-dir", b.dir+".state",
		script.String())
	cmd.Dir = b.dir
	if output, err := cmd.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v: %s", err, output))
	}
}

// monthOfSales is a report as a till exports it, with a title and a total.
func monthOfSales(month time.Month, random *rand.Rand) string {
	var (
		text         strings.Builder
		units, cents int
	)
	fmt.Fprintf(&text, "Sales report %s 2025\n\nDay,order_id,customer_id,product_id,Region,Units,Amount\n", month)
	for i := range 2000 {
		n, amount := 1+random.IntN(9), 100+random.IntN(50000)
		fmt.Fprintf(&text, "2025-%02d-%02d,%d,%d,%d,%s,%d,%d.%02d\n", month, 1+i*28/2000, int(month)*10000+i,
			1+random.IntN(5000), 1+random.IntN(300), []string{"North", "South", "East", "West"}[random.IntN(4)],
			n, amount/100, amount%100)
		units, cents = units+n, cents+amount
	}
	return text.String() + fmt.Sprintf("Total,,,,,%d,%d.%02d\n", units, cents/100, cents%100)
}

// tidyFiles are those that a program has written.
var tidyFiles = []struct {
	name    string
	rows    int
	columns string
	options string
}{
	{"customers.csv", 5000, `n AS customer_id, 'Customer ' || n AS name, 'c' || n || '@example.com' AS email,
		['Germany', 'France', 'Spain', 'Sweden', 'United Kingdom'][n % 5 + 1] AS country,
		DATE '2020-01-01' + (n % 1800)::INT AS signed_up, n % 3 = 0 AS newsletter`, ""},
	{"products.xlsx", 300, `n AS product_id, 'Product ' || n AS name, ['Tools', 'Garden', 'Kitchen'][n % 3 + 1] AS category,
		n % 97 + 0.99 AS price, n % 40 + 1 AS supplier_id`, "(HEADER true)"},
	{"suppliers.csv", 40, "n AS supplier_id, 'Supplier ' || n AS name, n % 30 + 5 AS lead_days", ""},
	{"returns.csv", 900, `n AS return_id, 10000 + n AS order_id, n * 5 AS customer_id,
		['damaged', 'late', 'wrong size'][n % 3 + 1] AS reason`, ""},
	{"budget.xlsx", 12, "n AS month, 480000 + n * 1000 AS planned, 'Plan ' || n AS remark", "(HEADER true)"},
	{"rates.csv", 365, "DATE '2024-12-31' + n::INT AS day, 1 + n / 5000 AS usd, 0.8 + n / 8000 AS gbp", ""},
	{"shipments.parquet", 24000, `n AS shipment_id, 10000 + n AS order_id, ['DHL', 'UPS'][n % 2 + 1] AS carrier,
		TIMESTAMP '2025-01-01' + to_minutes(n * 20) AS shipped_at, n % 170 / 10 AS kg`, ""},
	{"hr/hours.xlsx", 500, "n % 20 AS staff_id, DATE '2025-01-01' + (n // 20)::INT AS day, n % 9 AS hours",
		"(HEADER true)"},
	{"support/tickets.json", 800, `n AS ticket_id, n * 6 AS customer_id, n % 3 + 1 AS agent_id, 'Order ' || n AS subject,
		repeat('The parcel came late, and the box was open. ', n % 12 + 2) AS body, ['late', 'parcel'] AS tags`, "(ARRAY true)"},
	{"support/survey.csv", 400, surveyColumns(), ""},
	{"web/events.jsonl", 20000, `n AS event_id, n % 5000 + 1 AS customer_id, ['view', 'cart', 'buy'][n % 3 + 1] AS kind,
		TIMESTAMP '2025-01-01' + to_minutes(n) AS "at", {'os': 'Android', 'browser': 'Firefox'} AS device`, ""},
	{"web/pages.parquet", 200, "n AS page_id, '/shop/item/' || n AS url, n * 37 % 1000 AS views", ""},
	{"web/visits.csv.gz", 30000, "n AS visit_id, n % 200 + 1 AS page_id, n % 600 AS seconds", ""},
}

func surveyColumns() string {
	columns := "n AS response_id, n * 12 AS customer_id"
	for q := 1; q <= 30; q++ {
		columns += fmt.Sprintf(", hash(n, %d) %% 5 + 1 AS q%[1]d", q)
	}
	return columns
}

func (b *bench) writeFile(name, content string) {
	path := filepath.Join(b.dir, name)
	must(os.MkdirAll(filepath.Dir(path), 0o700))
	must(os.WriteFile(path, []byte(content), 0o600))
}
