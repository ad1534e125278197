tools:
  - name: top_customers
    description: The largest customers of one region.
    sql: |
      SELECT name, sum(total) AS total
      FROM orders JOIN customers ON id = customer
      WHERE region = $region
      GROUP BY name ORDER BY total DESC LIMIT $n
    params:
      - {name: region, type: string, enum: [EU, US], description: Sales region.}
      - {name: n, type: integer, default: 10, minimum: 1, maximum: 100}
    task: never

  - name: order_ranks
    description: For each customer, how many later orders were larger. Slow for a whole year.
    sql_file: order_ranks.sql
    params:
      - {name: since, type: date, description: The first day to count.}
    task: always
    timeout: 5m

  - name: place_order
    description: Record an order for today, and confirm it.
    writes: true
    sql: |
      INSERT INTO orders SELECT id, current_date, $total FROM customers WHERE name = $customer;
      SELECT format('{} now has {} orders.', $customer, count(*))
      FROM orders JOIN customers ON id = customer WHERE name = $customer
    params:
      - {name: customer, type: string, max_length: 100}
      - {name: total, type: number, minimum: 0.01}
    output: text
