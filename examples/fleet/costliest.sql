-- What costs the fleet most: each step's time on the critical path, over all runs.
SELECT name, command, test, reason, site,
    round(sum(ns) / 1e9, 1) AS seconds, count(DISTINCT run) AS runs
FROM steps
GROUP BY name, command, test, reason, site
ORDER BY seconds DESC
LIMIT 10
