-- The columns of `why -f csv`, after the labels that the CI recipes give.
CREATE TABLE steps (
    name String, run String, branch String, commit String,
    job String, host String, recorded_at UInt32, wall_ns UInt64, finished UInt8,
    step UInt32, ns UInt64, at_ns UInt64, error_ns UInt64, saves_ns Nullable(UInt64),
    reason String, comm String, command String, site String, source String,
    object String, test String, phase String, via String
) ENGINE = MergeTree() ORDER BY (name, recorded_at)
