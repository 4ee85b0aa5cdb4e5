-- The twin of triangles.whip. duckdb_peer.py makes the table `draw`.
CREATE TABLE edge AS
SELECT DISTINCT 'user' || greatest(a, b) AS src, 'user' || least(a, b) AS dst
FROM (SELECT whole(w * w * w * n / 10) AS a, whole(x * x * x * n / 10) AS b FROM draw)
WHERE a <> b;

CREATE TABLE triangle AS
SELECT x.src AS a, y.src AS b, y.dst AS c
FROM edge x JOIN edge y ON y.src = x.dst JOIN edge z ON z.src = x.src AND z.dst = y.dst;

SELECT count(*) FROM triangle;
