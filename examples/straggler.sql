-- Which rank loses most time against the median rank, and where. It runs in Spark and in DuckDB.
WITH totals AS (
    SELECT domain, name, rank, sum(end_ns - start_ns) / 1e6 AS total_ms
    FROM events
    WHERE kind = 'range' AND end_ns IS NOT NULL AND rank IS NOT NULL
      -- Time in a collective is spent waiting for the straggler, so it blames the wrong ranks.
      AND domain <> 'communication'
    GROUP BY domain, name, rank
),
typical AS (
    SELECT domain, name, median(total_ms) AS median_ms FROM totals GROUP BY domain, name
)
SELECT rank, domain, name, total_ms, total_ms - median_ms AS excess_ms
FROM totals JOIN typical USING (domain, name)
ORDER BY excess_ms DESC
LIMIT 5
