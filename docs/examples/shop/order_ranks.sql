SELECT name, count(*) AS larger_later
FROM orders AS earlier
JOIN orders AS later ON later.day > earlier.day AND later.total > earlier.total
JOIN customers ON id = earlier.customer
WHERE earlier.day >= $since
GROUP BY name
ORDER BY name
