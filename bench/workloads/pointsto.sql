-- The twin of pointsto.whip. duckdb_peer.py makes the table `draw`.
CREATE TABLE stmt AS
SELECT CASE WHEN w < 0.25 THEN 'addr' WHEN w < 0.7 THEN 'assign' WHEN w < 0.85 THEN 'load'
    ELSE 'store' END AS kind,
  'fn' || i // 100 || '::v' || whole(x * 60) AS a, 'fn' || i // 100 || '::v' || whole(y * 60) AS b
FROM draw;

-- `pt` has the pairs of the last round, and `recurring.pt` has all of them.
WITH RECURSIVE pt(var, obj) AS (
  SELECT a, b FROM stmt WHERE kind = 'addr'
  UNION (
    SELECT a, p.obj FROM stmt, pt p WHERE kind = 'assign' AND p.var = b
    UNION ALL SELECT a, q.obj FROM stmt, pt p, recurring.pt q
    WHERE kind = 'load' AND p.var = b AND q.var = p.obj
    UNION ALL SELECT a, q.obj FROM stmt, recurring.pt p, pt q
    WHERE kind = 'load' AND p.var = b AND q.var = p.obj
    UNION ALL SELECT p.obj, q.obj FROM stmt, pt p, recurring.pt q
    WHERE kind = 'store' AND p.var = a AND q.var = b
    UNION ALL SELECT p.obj, q.obj FROM stmt, recurring.pt p, pt q
    WHERE kind = 'store' AND p.var = a AND q.var = b
  )
)
SELECT count(*) FROM pt;
