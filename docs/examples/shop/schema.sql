CREATE TABLE customers (id INTEGER PRIMARY KEY, name VARCHAR NOT NULL, region VARCHAR NOT NULL);
INSERT INTO customers VALUES (1, 'Alder Books', 'EU'), (2, 'Birch Bakery', 'EU'), (3, 'Cedar Cycles', 'US');

CREATE TABLE orders AS
SELECT (1 + n % 3)::INTEGER AS customer, DATE '2024-01-01' + (n % 366)::INTEGER AS day, (5 + n % 90)::DECIMAL(9, 2) AS total
FROM range(90000) t(n);
