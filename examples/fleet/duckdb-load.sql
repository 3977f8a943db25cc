-- Reads the files in place. An empty text stays empty, so that it can be joined by.
CREATE MACRO argMin(value, by_what) AS arg_min(value, by_what);
CREATE VIEW steps AS
SELECT * FROM read_csv('*.csv', union_by_name = true,
    types = {'run': 'VARCHAR', 'commit': 'VARCHAR', 'test': 'VARCHAR', 'site': 'VARCHAR'},
    force_not_null = ['command', 'test', 'site']);
