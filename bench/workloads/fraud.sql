-- The twin of fraud.whip. duckdb_peer.py makes the table `draw`.
CREATE TABLE payment AS
SELECT 'pay-' || i AS id, 'card-' || whole(w * n / 50) AS card, i * 36000::DOUBLE / n AS t,
  x * x * 2000 AS amount, 'country' || whole(y * y * y * 3) AS country,
  'shop' || whole(z * 500) AS shop, 'EUR' AS currency, true AS online
FROM draw;

CREATE TABLE alert AS
SELECT id, 'velocity' AS reason FROM payment
QUALIFY count(*) OVER (PARTITION BY card ORDER BY t RANGE 1800 PRECEDING) - 1 >= 5
UNION ALL
SELECT p.id, 'travel' FROM payment p SEMI JOIN payment q
ON q.card = p.card AND q.country <> p.country AND q.t < p.t AND q.t >= p.t - 300
UNION ALL
SELECT p.id, 'unusual' FROM payment p ANTI JOIN payment q
ON q.card = p.card AND q.t < p.t AND q.amount > p.amount / 2
WHERE p.amount > 1500;

SELECT count(*) FROM alert;
