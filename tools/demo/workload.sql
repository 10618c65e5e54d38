-- SPDX-License-Identifier: GPL-2.0
-- Fill an indexed table, then join, group and sort it.
CREATE TABLE orders(id INTEGER PRIMARY KEY, customer TEXT, amount INTEGER);
CREATE INDEX by_customer ON orders(customer);

WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 30000)
INSERT INTO orders SELECT i, printf('customer %d', i * 7919 % 10007), i * 31 % 1000 FROM n;

SELECT a.customer, sum(b.amount) AS total
FROM orders AS a JOIN orders AS b USING (customer)
GROUP BY a.customer ORDER BY total DESC LIMIT 3;
