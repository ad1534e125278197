resources:
  - uri: shop://rules
    name: How we count
    text: Revenue is net of tax. A customer's region is where it is billed.
  - uri: shop://regions
    name: Customers by region
    mime_type: text/csv
    sql: SELECT region, count(*) AS customers FROM customers GROUP BY ALL ORDER BY ALL

prompts:
  - name: review
    description: Look a table over for one region.
    params:
      - table
      - {name: region, enum: [EU, US], default: EU}
    text: Describe $table, and then find what is unusual in its rows for $region.
