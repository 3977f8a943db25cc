-- Which commit made it so: the first at which each wait cost half of the most that it ever has.
SELECT name, command, test, reason, site,
    argMin(commit, first_seen) AS since_commit, round(max(ms)) AS ms_per_run
FROM (
    SELECT name, command, test, reason, site, commit,
        min(recorded_at) AS first_seen, sum(ns) / count(DISTINCT run) / 1e6 AS ms
    FROM steps WHERE branch = 'main' AND reason NOT IN ('cpu', 'run queue')
    GROUP BY name, command, test, reason, site, commit
) INNER JOIN (
    SELECT name, command, test, reason, site, max(each_ms) AS most_ms
    FROM (
        SELECT name, command, test, reason, site, sum(ns) / count(DISTINCT run) / 1e6 AS each_ms
        FROM steps WHERE branch = 'main'
        GROUP BY name, command, test, reason, site, commit
    )
    GROUP BY name, command, test, reason, site
) USING (name, command, test, reason, site)
WHERE ms >= most_ms / 2
GROUP BY name, command, test, reason, site
ORDER BY ms_per_run DESC
LIMIT 10
