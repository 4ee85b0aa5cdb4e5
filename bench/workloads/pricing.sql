-- The twin of pricing.whip, with the promotions as rows. duckdb_peer.py makes the table `draw`.
CREATE TABLE promo AS
SELECT f[1]::DOUBLE AS percent, f[2]::DOUBLE AS low, f[3]::DOUBLE AS high,
  coalesce(nullif(f[4], '-')::INT, 0) AS qty, 'region' || nullif(f[5], '-') AS region,
  'tier' || nullif(f[6], '-') AS tier,
  'category' || unnest(if(len(f) > 6, f[7:], range(20)::VARCHAR[])) AS category
FROM (SELECT split(unnest(split(content, chr(10))[2:-2]), ' ') AS f FROM read_text('pricing.txt'));

CREATE TABLE orders AS
SELECT 'order-' || i AS id, 'customer-' || i AS name, 'region' || whole(x * 8) AS region,
  'tier' || whole(x * 32) % 4 AS tier, 'category' || whole(w * 20) AS category,
  1 + whole(z * 20) AS qty, 'sku-' || whole(w * 20) || '-' || qty AS sku, y * 1000 AS amount,
  'EUR' AS currency, 'web' AS channel, false AS gift
FROM draw;

SELECT coalesce(4 * sum(best), 0)::BIGINT FROM (
  SELECT max(percent) AS best FROM orders o JOIN promo p USING (category)
  WHERE amount >= low AND amount < high AND o.qty >= p.qty
    AND coalesce(o.region = p.region, true) AND coalesce(o.tier = p.tier, true)
  GROUP BY id
);
