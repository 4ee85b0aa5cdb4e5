SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA golden_errand;
CREATE FUNCTION golden_errand.now_ms() RETURNS bigint
    LANGUAGE sql STABLE
    AS $$SELECT CAST(floor(extract(epoch FROM statement_timestamp()) * 1000) AS BIGINT)$$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE golden_errand.counters (
    owner text NOT NULL COLLATE pg_catalog."C",
    resource text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    period text NOT NULL COLLATE pg_catalog."C",
    used bigint NOT NULL,
    cap bigint NOT NULL,
    rowid bigint NOT NULL
);
ALTER TABLE golden_errand.counters ALTER COLUMN rowid ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME golden_errand.counters_rowid_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE golden_errand.dependencies (
    dependent bigint NOT NULL,
    depends_on bigint NOT NULL
);
CREATE TABLE golden_errand.events (
    instance bigint NOT NULL,
    sequence bigint NOT NULL,
    occurred_at bigint NOT NULL,
    event_version bigint NOT NULL,
    mark bigint NOT NULL,
    event text NOT NULL
);
CREATE TABLE golden_errand.file_contents (
    sha256 text NOT NULL COLLATE pg_catalog."C",
    content bytea NOT NULL
);
CREATE TABLE golden_errand.file_manifests (
    instance text NOT NULL COLLATE pg_catalog."C",
    sequence bigint NOT NULL,
    files text NOT NULL
);
CREATE TABLE golden_errand.file_originals (
    number bigint NOT NULL,
    instance text NOT NULL COLLATE pg_catalog."C",
    root text NOT NULL,
    path text NOT NULL,
    sha256 text
);
ALTER TABLE golden_errand.file_originals ALTER COLUMN number ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME golden_errand.file_originals_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE golden_errand.file_restores (
    instance text NOT NULL COLLATE pg_catalog."C",
    sequence bigint NOT NULL
);
CREATE TABLE golden_errand.holds (
    owner text NOT NULL COLLATE pg_catalog."C",
    resource text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    holder text NOT NULL,
    acquired_at bigint NOT NULL,
    expires_at bigint NOT NULL,
    rowid bigint NOT NULL
);
ALTER TABLE golden_errand.holds ALTER COLUMN rowid ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME golden_errand.holds_rowid_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE golden_errand.inbox (
    number bigint NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C",
    question text NOT NULL
);
CREATE TABLE golden_errand.instances (
    number bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    sequence bigint NOT NULL,
    due_at bigint,
    worker text,
    parent bigint,
    stirs bigint DEFAULT 0 NOT NULL
)
WITH (fillfactor='70');
ALTER TABLE golden_errand.instances ALTER COLUMN number ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME golden_errand.instances_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE golden_errand.issues (
    number bigint NOT NULL,
    queue text NOT NULL,
    title text NOT NULL,
    body text NOT NULL,
    labels text NOT NULL,
    metadata text NOT NULL,
    assigned_to text,
    status text DEFAULT 'open'::text NOT NULL,
    holder text,
    ttl bigint,
    expires_at bigint,
    releases bigint DEFAULT 0 NOT NULL,
    summary text,
    closed_at bigint
);
CREATE UNLOGGED TABLE golden_errand.last_recovery (
    is_only_row boolean DEFAULT true NOT NULL,
    noticed_at bigint NOT NULL,
    CONSTRAINT last_recovery_is_only_row_check CHECK (is_only_row)
);
CREATE TABLE golden_errand.ledger_entries (
    owner text NOT NULL COLLATE pg_catalog."C",
    resource text NOT NULL COLLATE pg_catalog."C",
    seq bigint NOT NULL,
    partition_key text NOT NULL,
    entry text NOT NULL,
    appended_by text NOT NULL,
    appended_at bigint NOT NULL,
    expires_at bigint NOT NULL
);
CREATE TABLE golden_errand.metadata (
    key text NOT NULL COLLATE pg_catalog."C",
    value text NOT NULL
);
CREATE TABLE golden_errand.programs (
    instance bigint NOT NULL,
    version text NOT NULL COLLATE pg_catalog."C",
    source text NOT NULL,
    ir text NOT NULL
);
CREATE TABLE golden_errand.receipts (
    key text NOT NULL COLLATE pg_catalog."C",
    result text NOT NULL
);
CREATE TABLE golden_errand.snapshots (
    instance text NOT NULL COLLATE pg_catalog."C",
    part text NOT NULL COLLATE pg_catalog."C",
    sequence bigint NOT NULL,
    checksum text NOT NULL,
    state text NOT NULL
);
CREATE TABLE golden_errand.whip_version (
    version bigint NOT NULL
);
CREATE TABLE golden_errand.workers (
    name text NOT NULL COLLATE pg_catalog."C",
    renewed_at bigint NOT NULL,
    length bigint NOT NULL
);
INSERT INTO golden_errand.counters OVERRIDING SYSTEM VALUE VALUES ('Runner', 'visits', 'north', '2027-01', 6, 10, 1);
INSERT INTO golden_errand.events VALUES (1, 1, 1799076218147, 1, -5658857614866753893, '{"created":{"instance":"ins_fe4bae49b2634bbf9b4eb0a60a84d496","version":"ver_8db4913d40d8369549dd37d037374659"}}');
INSERT INTO golden_errand.events VALUES (1, 2, 1799076218147, 1, -5658857614866753893, '{"started":{"input":{}}}');
INSERT INTO golden_errand.events VALUES (1, 3, 1799076218163, 1, -6638458848111304852, '{"committed":{"block":{"firing":1,"rule":"go","facts":[],"id":0},"requested":[{"id":1,"site":0,"key":"eff_2fb4f0e19440813c9a883a5800304d51","kind":"workflow.invoke","target":"Runner","input":{"input":{"door":{"id":"north"}}}}],"armed":[1]}}');
INSERT INTO golden_errand.events VALUES (2, 1, 1799076218184, 1, -5513320887387963186, '{"created":{"instance":"ins_6b3d343bcf6fdd6da9ebbcdd94b00d3e","version":"ver_572c62e097a522f977a70f4c1378e7aa"}}');
INSERT INTO golden_errand.events VALUES (2, 2, 1799076218184, 1, -5513320887387963186, '{"started":{"input":{"door":{"id":"north"}}}}');
INSERT INTO golden_errand.events VALUES (2, 3, 1799076218184, 1, -5513320887387963186, '{"derived":{"fact":{"id":1,"name":"Door","value":{"id":"north"}},"origin":{"input":"door"}}}');
INSERT INTO golden_errand.events VALUES (2, 4, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":1,"rule":"begin","facts":[],"id":0},"recorded":[{"id":2,"name":"Step","value":{"n":0}}]}}');
INSERT INTO golden_errand.events VALUES (2, 5, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":2,"rule":"walk","facts":[2],"id":0},"recorded":[{"id":3,"name":"Step","value":{"n":1}}],"consumed":[2]}}');
INSERT INTO golden_errand.events VALUES (2, 6, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":3,"rule":"walk","facts":[3],"id":0},"recorded":[{"id":4,"name":"Step","value":{"n":2}}],"consumed":[3]}}');
INSERT INTO golden_errand.events VALUES (2, 7, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":4,"rule":"walk","facts":[4],"id":0},"recorded":[{"id":5,"name":"Step","value":{"n":3}}],"consumed":[4]}}');
INSERT INTO golden_errand.events VALUES (2, 8, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":5,"rule":"walk","facts":[5],"id":0},"recorded":[{"id":6,"name":"Step","value":{"n":4}}],"consumed":[5]}}');
INSERT INTO golden_errand.events VALUES (2, 9, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":6,"rule":"walk","facts":[6],"id":0},"recorded":[{"id":7,"name":"Step","value":{"n":5}}],"consumed":[6]}}');
INSERT INTO golden_errand.events VALUES (2, 10, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":7,"rule":"walk","facts":[7],"id":0},"recorded":[{"id":8,"name":"Step","value":{"n":6}}],"consumed":[7]}}');
INSERT INTO golden_errand.events VALUES (2, 11, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":8,"rule":"walk","facts":[8],"id":0},"recorded":[{"id":9,"name":"Step","value":{"n":7}}],"consumed":[8]}}');
INSERT INTO golden_errand.events VALUES (2, 12, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":9,"rule":"walk","facts":[9],"id":0},"recorded":[{"id":10,"name":"Step","value":{"n":8}}],"consumed":[9]}}');
INSERT INTO golden_errand.events VALUES (2, 13, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":10,"rule":"walk","facts":[10],"id":0},"recorded":[{"id":11,"name":"Step","value":{"n":9}}],"consumed":[10]}}');
INSERT INTO golden_errand.events VALUES (2, 14, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":11,"rule":"walk","facts":[11],"id":0},"recorded":[{"id":12,"name":"Step","value":{"n":10}}],"consumed":[11]}}');
INSERT INTO golden_errand.events VALUES (2, 15, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":12,"rule":"walk","facts":[12],"id":0},"recorded":[{"id":13,"name":"Step","value":{"n":11}}],"consumed":[12]}}');
INSERT INTO golden_errand.events VALUES (2, 16, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":13,"rule":"walk","facts":[13],"id":0},"recorded":[{"id":14,"name":"Step","value":{"n":12}}],"consumed":[13]}}');
INSERT INTO golden_errand.events VALUES (2, 17, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":14,"rule":"walk","facts":[14],"id":0},"recorded":[{"id":15,"name":"Step","value":{"n":13}}],"consumed":[14]}}');
INSERT INTO golden_errand.events VALUES (2, 18, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":15,"rule":"walk","facts":[15],"id":0},"recorded":[{"id":16,"name":"Step","value":{"n":14}}],"consumed":[15]}}');
INSERT INTO golden_errand.events VALUES (2, 19, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":16,"rule":"walk","facts":[16],"id":0},"recorded":[{"id":17,"name":"Step","value":{"n":15}}],"consumed":[16]}}');
INSERT INTO golden_errand.events VALUES (2, 20, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":17,"rule":"walk","facts":[17],"id":0},"recorded":[{"id":18,"name":"Step","value":{"n":16}}],"consumed":[17]}}');
INSERT INTO golden_errand.events VALUES (2, 21, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":18,"rule":"walk","facts":[18],"id":0},"recorded":[{"id":19,"name":"Step","value":{"n":17}}],"consumed":[18]}}');
INSERT INTO golden_errand.events VALUES (2, 22, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":19,"rule":"walk","facts":[19],"id":0},"recorded":[{"id":20,"name":"Step","value":{"n":18}}],"consumed":[19]}}');
INSERT INTO golden_errand.events VALUES (2, 23, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":20,"rule":"walk","facts":[20],"id":0},"recorded":[{"id":21,"name":"Step","value":{"n":19}}],"consumed":[20]}}');
INSERT INTO golden_errand.events VALUES (2, 24, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":21,"rule":"walk","facts":[21],"id":0},"recorded":[{"id":22,"name":"Step","value":{"n":20}}],"consumed":[21]}}');
INSERT INTO golden_errand.events VALUES (2, 25, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":22,"rule":"walk","facts":[22],"id":0},"recorded":[{"id":23,"name":"Step","value":{"n":21}}],"consumed":[22]}}');
INSERT INTO golden_errand.events VALUES (2, 26, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":23,"rule":"walk","facts":[23],"id":0},"recorded":[{"id":24,"name":"Step","value":{"n":22}}],"consumed":[23]}}');
INSERT INTO golden_errand.events VALUES (2, 27, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":24,"rule":"walk","facts":[24],"id":0},"recorded":[{"id":25,"name":"Step","value":{"n":23}}],"consumed":[24]}}');
INSERT INTO golden_errand.events VALUES (2, 28, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":25,"rule":"walk","facts":[25],"id":0},"recorded":[{"id":26,"name":"Step","value":{"n":24}}],"consumed":[25]}}');
INSERT INTO golden_errand.events VALUES (2, 29, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":26,"rule":"walk","facts":[26],"id":0},"recorded":[{"id":27,"name":"Step","value":{"n":25}}],"consumed":[26]}}');
INSERT INTO golden_errand.events VALUES (2, 30, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":27,"rule":"walk","facts":[27],"id":0},"recorded":[{"id":28,"name":"Step","value":{"n":26}}],"consumed":[27]}}');
INSERT INTO golden_errand.events VALUES (2, 31, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":28,"rule":"walk","facts":[28],"id":0},"recorded":[{"id":29,"name":"Step","value":{"n":27}}],"consumed":[28]}}');
INSERT INTO golden_errand.events VALUES (2, 32, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":29,"rule":"walk","facts":[29],"id":0},"recorded":[{"id":30,"name":"Step","value":{"n":28}}],"consumed":[29]}}');
INSERT INTO golden_errand.events VALUES (2, 33, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":30,"rule":"walk","facts":[30],"id":0},"recorded":[{"id":31,"name":"Step","value":{"n":29}}],"consumed":[30]}}');
INSERT INTO golden_errand.events VALUES (2, 34, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":31,"rule":"walk","facts":[31],"id":0},"recorded":[{"id":32,"name":"Step","value":{"n":30}}],"consumed":[31]}}');
INSERT INTO golden_errand.events VALUES (2, 35, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":32,"rule":"walk","facts":[32],"id":0},"recorded":[{"id":33,"name":"Step","value":{"n":31}}],"consumed":[32]}}');
INSERT INTO golden_errand.events VALUES (2, 36, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":33,"rule":"walk","facts":[33],"id":0},"recorded":[{"id":34,"name":"Step","value":{"n":32}}],"consumed":[33]}}');
INSERT INTO golden_errand.events VALUES (2, 37, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":34,"rule":"walk","facts":[34],"id":0},"recorded":[{"id":35,"name":"Step","value":{"n":33}}],"consumed":[34]}}');
INSERT INTO golden_errand.events VALUES (2, 38, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":35,"rule":"walk","facts":[35],"id":0},"recorded":[{"id":36,"name":"Step","value":{"n":34}}],"consumed":[35]}}');
INSERT INTO golden_errand.events VALUES (2, 39, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":36,"rule":"walk","facts":[36],"id":0},"recorded":[{"id":37,"name":"Step","value":{"n":35}}],"consumed":[36]}}');
INSERT INTO golden_errand.events VALUES (2, 40, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":37,"rule":"walk","facts":[37],"id":0},"recorded":[{"id":38,"name":"Step","value":{"n":36}}],"consumed":[37]}}');
INSERT INTO golden_errand.events VALUES (2, 41, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":38,"rule":"walk","facts":[38],"id":0},"recorded":[{"id":39,"name":"Step","value":{"n":37}}],"consumed":[38]}}');
INSERT INTO golden_errand.events VALUES (2, 42, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":39,"rule":"walk","facts":[39],"id":0},"recorded":[{"id":40,"name":"Step","value":{"n":38}}],"consumed":[39]}}');
INSERT INTO golden_errand.events VALUES (2, 43, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":40,"rule":"walk","facts":[40],"id":0},"recorded":[{"id":41,"name":"Step","value":{"n":39}}],"consumed":[40]}}');
INSERT INTO golden_errand.events VALUES (2, 44, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":41,"rule":"walk","facts":[41],"id":0},"recorded":[{"id":42,"name":"Step","value":{"n":40}}],"consumed":[41]}}');
INSERT INTO golden_errand.events VALUES (2, 45, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":42,"rule":"walk","facts":[42],"id":0},"recorded":[{"id":43,"name":"Step","value":{"n":41}}],"consumed":[42]}}');
INSERT INTO golden_errand.events VALUES (2, 46, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":43,"rule":"walk","facts":[43],"id":0},"recorded":[{"id":44,"name":"Step","value":{"n":42}}],"consumed":[43]}}');
INSERT INTO golden_errand.events VALUES (2, 47, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":44,"rule":"walk","facts":[44],"id":0},"recorded":[{"id":45,"name":"Step","value":{"n":43}}],"consumed":[44]}}');
INSERT INTO golden_errand.events VALUES (2, 48, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":45,"rule":"walk","facts":[45],"id":0},"recorded":[{"id":46,"name":"Step","value":{"n":44}}],"consumed":[45]}}');
INSERT INTO golden_errand.events VALUES (2, 49, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":46,"rule":"walk","facts":[46],"id":0},"recorded":[{"id":47,"name":"Step","value":{"n":45}}],"consumed":[46]}}');
INSERT INTO golden_errand.events VALUES (2, 50, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":47,"rule":"walk","facts":[47],"id":0},"recorded":[{"id":48,"name":"Step","value":{"n":46}}],"consumed":[47]}}');
INSERT INTO golden_errand.events VALUES (2, 51, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":48,"rule":"walk","facts":[48],"id":0},"recorded":[{"id":49,"name":"Step","value":{"n":47}}],"consumed":[48]}}');
INSERT INTO golden_errand.events VALUES (2, 52, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":49,"rule":"walk","facts":[49],"id":0},"recorded":[{"id":50,"name":"Step","value":{"n":48}}],"consumed":[49]}}');
INSERT INTO golden_errand.events VALUES (2, 53, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":50,"rule":"walk","facts":[50],"id":0},"recorded":[{"id":51,"name":"Step","value":{"n":49}}],"consumed":[50]}}');
INSERT INTO golden_errand.events VALUES (2, 54, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":51,"rule":"walk","facts":[51],"id":0},"recorded":[{"id":52,"name":"Step","value":{"n":50}}],"consumed":[51]}}');
INSERT INTO golden_errand.events VALUES (2, 55, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":52,"rule":"walk","facts":[52],"id":0},"recorded":[{"id":53,"name":"Step","value":{"n":51}}],"consumed":[52]}}');
INSERT INTO golden_errand.events VALUES (2, 56, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":53,"rule":"walk","facts":[53],"id":0},"recorded":[{"id":54,"name":"Step","value":{"n":52}}],"consumed":[53]}}');
INSERT INTO golden_errand.events VALUES (2, 57, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":54,"rule":"walk","facts":[54],"id":0},"recorded":[{"id":55,"name":"Step","value":{"n":53}}],"consumed":[54]}}');
INSERT INTO golden_errand.events VALUES (2, 58, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":55,"rule":"walk","facts":[55],"id":0},"recorded":[{"id":56,"name":"Step","value":{"n":54}}],"consumed":[55]}}');
INSERT INTO golden_errand.events VALUES (2, 59, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":56,"rule":"walk","facts":[56],"id":0},"recorded":[{"id":57,"name":"Step","value":{"n":55}}],"consumed":[56]}}');
INSERT INTO golden_errand.events VALUES (2, 60, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":57,"rule":"walk","facts":[57],"id":0},"recorded":[{"id":58,"name":"Step","value":{"n":56}}],"consumed":[57]}}');
INSERT INTO golden_errand.events VALUES (2, 61, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":58,"rule":"walk","facts":[58],"id":0},"recorded":[{"id":59,"name":"Step","value":{"n":57}}],"consumed":[58]}}');
INSERT INTO golden_errand.events VALUES (2, 62, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":59,"rule":"walk","facts":[59],"id":0},"recorded":[{"id":60,"name":"Step","value":{"n":58}}],"consumed":[59]}}');
INSERT INTO golden_errand.events VALUES (2, 63, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":60,"rule":"walk","facts":[60],"id":0},"recorded":[{"id":61,"name":"Step","value":{"n":59}}],"consumed":[60]}}');
INSERT INTO golden_errand.events VALUES (2, 64, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":61,"rule":"walk","facts":[61],"id":0},"recorded":[{"id":62,"name":"Step","value":{"n":60}}],"consumed":[61]}}');
INSERT INTO golden_errand.events VALUES (2, 65, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":62,"rule":"walk","facts":[62],"id":0},"recorded":[{"id":63,"name":"Step","value":{"n":61}}],"consumed":[62]}}');
INSERT INTO golden_errand.events VALUES (2, 66, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":63,"rule":"walk","facts":[63],"id":0},"recorded":[{"id":64,"name":"Step","value":{"n":62}}],"consumed":[63]}}');
INSERT INTO golden_errand.events VALUES (2, 67, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":64,"rule":"walk","facts":[64],"id":0},"recorded":[{"id":65,"name":"Step","value":{"n":63}}],"consumed":[64]}}');
INSERT INTO golden_errand.events VALUES (2, 68, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":65,"rule":"walk","facts":[65],"id":0},"recorded":[{"id":66,"name":"Step","value":{"n":64}}],"consumed":[65]}}');
INSERT INTO golden_errand.events VALUES (2, 69, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":66,"rule":"walk","facts":[66],"id":0},"recorded":[{"id":67,"name":"Step","value":{"n":65}}],"consumed":[66]}}');
INSERT INTO golden_errand.events VALUES (2, 70, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":67,"rule":"walk","facts":[67],"id":0},"recorded":[{"id":68,"name":"Step","value":{"n":66}}],"consumed":[67]}}');
INSERT INTO golden_errand.events VALUES (2, 71, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":68,"rule":"walk","facts":[68],"id":0},"recorded":[{"id":69,"name":"Step","value":{"n":67}}],"consumed":[68]}}');
INSERT INTO golden_errand.events VALUES (2, 72, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":69,"rule":"walk","facts":[69],"id":0},"recorded":[{"id":70,"name":"Step","value":{"n":68}}],"consumed":[69]}}');
INSERT INTO golden_errand.events VALUES (2, 73, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":70,"rule":"walk","facts":[70],"id":0},"recorded":[{"id":71,"name":"Step","value":{"n":69}}],"consumed":[70]}}');
INSERT INTO golden_errand.events VALUES (2, 74, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":71,"rule":"walk","facts":[71],"id":0},"recorded":[{"id":72,"name":"Step","value":{"n":70}}],"consumed":[71]}}');
INSERT INTO golden_errand.events VALUES (2, 75, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":72,"rule":"walk","facts":[72],"id":0},"recorded":[{"id":73,"name":"Step","value":{"n":71}}],"consumed":[72]}}');
INSERT INTO golden_errand.events VALUES (2, 76, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":73,"rule":"walk","facts":[73],"id":0},"recorded":[{"id":74,"name":"Step","value":{"n":72}}],"consumed":[73]}}');
INSERT INTO golden_errand.events VALUES (2, 77, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":74,"rule":"walk","facts":[74],"id":0},"recorded":[{"id":75,"name":"Step","value":{"n":73}}],"consumed":[74]}}');
INSERT INTO golden_errand.events VALUES (2, 78, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":75,"rule":"walk","facts":[75],"id":0},"recorded":[{"id":76,"name":"Step","value":{"n":74}}],"consumed":[75]}}');
INSERT INTO golden_errand.events VALUES (2, 79, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":76,"rule":"walk","facts":[76],"id":0},"recorded":[{"id":77,"name":"Step","value":{"n":75}}],"consumed":[76]}}');
INSERT INTO golden_errand.events VALUES (2, 80, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":77,"rule":"walk","facts":[77],"id":0},"recorded":[{"id":78,"name":"Step","value":{"n":76}}],"consumed":[77]}}');
INSERT INTO golden_errand.events VALUES (2, 81, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":78,"rule":"walk","facts":[78],"id":0},"recorded":[{"id":79,"name":"Step","value":{"n":77}}],"consumed":[78]}}');
INSERT INTO golden_errand.events VALUES (2, 82, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":79,"rule":"walk","facts":[79],"id":0},"recorded":[{"id":80,"name":"Step","value":{"n":78}}],"consumed":[79]}}');
INSERT INTO golden_errand.events VALUES (2, 83, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":80,"rule":"walk","facts":[80],"id":0},"recorded":[{"id":81,"name":"Step","value":{"n":79}}],"consumed":[80]}}');
INSERT INTO golden_errand.events VALUES (2, 84, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":81,"rule":"walk","facts":[81],"id":0},"recorded":[{"id":82,"name":"Step","value":{"n":80}}],"consumed":[81]}}');
INSERT INTO golden_errand.events VALUES (2, 85, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":82,"rule":"walk","facts":[82],"id":0},"recorded":[{"id":83,"name":"Step","value":{"n":81}}],"consumed":[82]}}');
INSERT INTO golden_errand.events VALUES (2, 86, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":83,"rule":"walk","facts":[83],"id":0},"recorded":[{"id":84,"name":"Step","value":{"n":82}}],"consumed":[83]}}');
INSERT INTO golden_errand.events VALUES (2, 87, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":84,"rule":"walk","facts":[84],"id":0},"recorded":[{"id":85,"name":"Step","value":{"n":83}}],"consumed":[84]}}');
INSERT INTO golden_errand.events VALUES (2, 88, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":85,"rule":"walk","facts":[85],"id":0},"recorded":[{"id":86,"name":"Step","value":{"n":84}}],"consumed":[85]}}');
INSERT INTO golden_errand.events VALUES (2, 89, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":86,"rule":"walk","facts":[86],"id":0},"recorded":[{"id":87,"name":"Step","value":{"n":85}}],"consumed":[86]}}');
INSERT INTO golden_errand.events VALUES (2, 90, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":87,"rule":"walk","facts":[87],"id":0},"recorded":[{"id":88,"name":"Step","value":{"n":86}}],"consumed":[87]}}');
INSERT INTO golden_errand.events VALUES (2, 91, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":88,"rule":"walk","facts":[88],"id":0},"recorded":[{"id":89,"name":"Step","value":{"n":87}}],"consumed":[88]}}');
INSERT INTO golden_errand.events VALUES (2, 92, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":89,"rule":"walk","facts":[89],"id":0},"recorded":[{"id":90,"name":"Step","value":{"n":88}}],"consumed":[89]}}');
INSERT INTO golden_errand.events VALUES (2, 93, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":90,"rule":"walk","facts":[90],"id":0},"recorded":[{"id":91,"name":"Step","value":{"n":89}}],"consumed":[90]}}');
INSERT INTO golden_errand.events VALUES (2, 94, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":91,"rule":"walk","facts":[91],"id":0},"recorded":[{"id":92,"name":"Step","value":{"n":90}}],"consumed":[91]}}');
INSERT INTO golden_errand.events VALUES (2, 95, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":92,"rule":"walk","facts":[92],"id":0},"recorded":[{"id":93,"name":"Step","value":{"n":91}}],"consumed":[92]}}');
INSERT INTO golden_errand.events VALUES (2, 96, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":93,"rule":"walk","facts":[93],"id":0},"recorded":[{"id":94,"name":"Step","value":{"n":92}}],"consumed":[93]}}');
INSERT INTO golden_errand.events VALUES (2, 97, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":94,"rule":"walk","facts":[94],"id":0},"recorded":[{"id":95,"name":"Step","value":{"n":93}}],"consumed":[94]}}');
INSERT INTO golden_errand.events VALUES (2, 98, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":95,"rule":"walk","facts":[95],"id":0},"recorded":[{"id":96,"name":"Step","value":{"n":94}}],"consumed":[95]}}');
INSERT INTO golden_errand.events VALUES (2, 99, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":96,"rule":"walk","facts":[96],"id":0},"recorded":[{"id":97,"name":"Step","value":{"n":95}}],"consumed":[96]}}');
INSERT INTO golden_errand.events VALUES (2, 100, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":97,"rule":"walk","facts":[97],"id":0},"recorded":[{"id":98,"name":"Step","value":{"n":96}}],"consumed":[97]}}');
INSERT INTO golden_errand.events VALUES (2, 101, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":98,"rule":"walk","facts":[98],"id":0},"recorded":[{"id":99,"name":"Step","value":{"n":97}}],"consumed":[98]}}');
INSERT INTO golden_errand.events VALUES (2, 102, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":99,"rule":"walk","facts":[99],"id":0},"recorded":[{"id":100,"name":"Step","value":{"n":98}}],"consumed":[99]}}');
INSERT INTO golden_errand.events VALUES (2, 103, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":100,"rule":"walk","facts":[100],"id":0},"recorded":[{"id":101,"name":"Step","value":{"n":99}}],"consumed":[100]}}');
INSERT INTO golden_errand.events VALUES (2, 104, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":101,"rule":"walk","facts":[101],"id":0},"recorded":[{"id":102,"name":"Step","value":{"n":100}}],"consumed":[101]}}');
INSERT INTO golden_errand.events VALUES (2, 105, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":102,"rule":"walk","facts":[102],"id":0},"recorded":[{"id":103,"name":"Step","value":{"n":101}}],"consumed":[102]}}');
INSERT INTO golden_errand.events VALUES (2, 106, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":103,"rule":"walk","facts":[103],"id":0},"recorded":[{"id":104,"name":"Step","value":{"n":102}}],"consumed":[103]}}');
INSERT INTO golden_errand.events VALUES (2, 107, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":104,"rule":"walk","facts":[104],"id":0},"recorded":[{"id":105,"name":"Step","value":{"n":103}}],"consumed":[104]}}');
INSERT INTO golden_errand.events VALUES (2, 108, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":105,"rule":"walk","facts":[105],"id":0},"recorded":[{"id":106,"name":"Step","value":{"n":104}}],"consumed":[105]}}');
INSERT INTO golden_errand.events VALUES (2, 109, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":106,"rule":"walk","facts":[106],"id":0},"recorded":[{"id":107,"name":"Step","value":{"n":105}}],"consumed":[106]}}');
INSERT INTO golden_errand.events VALUES (2, 110, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":107,"rule":"walk","facts":[107],"id":0},"recorded":[{"id":108,"name":"Step","value":{"n":106}}],"consumed":[107]}}');
INSERT INTO golden_errand.events VALUES (2, 111, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":108,"rule":"walk","facts":[108],"id":0},"recorded":[{"id":109,"name":"Step","value":{"n":107}}],"consumed":[108]}}');
INSERT INTO golden_errand.events VALUES (2, 112, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":109,"rule":"walk","facts":[109],"id":0},"recorded":[{"id":110,"name":"Step","value":{"n":108}}],"consumed":[109]}}');
INSERT INTO golden_errand.events VALUES (2, 113, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":110,"rule":"walk","facts":[110],"id":0},"recorded":[{"id":111,"name":"Step","value":{"n":109}}],"consumed":[110]}}');
INSERT INTO golden_errand.events VALUES (2, 114, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":111,"rule":"walk","facts":[111],"id":0},"recorded":[{"id":112,"name":"Step","value":{"n":110}}],"consumed":[111]}}');
INSERT INTO golden_errand.events VALUES (2, 115, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":112,"rule":"walk","facts":[112],"id":0},"recorded":[{"id":113,"name":"Step","value":{"n":111}}],"consumed":[112]}}');
INSERT INTO golden_errand.events VALUES (2, 116, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":113,"rule":"walk","facts":[113],"id":0},"recorded":[{"id":114,"name":"Step","value":{"n":112}}],"consumed":[113]}}');
INSERT INTO golden_errand.events VALUES (2, 117, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":114,"rule":"walk","facts":[114],"id":0},"recorded":[{"id":115,"name":"Step","value":{"n":113}}],"consumed":[114]}}');
INSERT INTO golden_errand.events VALUES (2, 118, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":115,"rule":"walk","facts":[115],"id":0},"recorded":[{"id":116,"name":"Step","value":{"n":114}}],"consumed":[115]}}');
INSERT INTO golden_errand.events VALUES (2, 119, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":116,"rule":"walk","facts":[116],"id":0},"recorded":[{"id":117,"name":"Step","value":{"n":115}}],"consumed":[116]}}');
INSERT INTO golden_errand.events VALUES (2, 120, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":117,"rule":"walk","facts":[117],"id":0},"recorded":[{"id":118,"name":"Step","value":{"n":116}}],"consumed":[117]}}');
INSERT INTO golden_errand.events VALUES (2, 121, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":118,"rule":"walk","facts":[118],"id":0},"recorded":[{"id":119,"name":"Step","value":{"n":117}}],"consumed":[118]}}');
INSERT INTO golden_errand.events VALUES (2, 122, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":119,"rule":"walk","facts":[119],"id":0},"recorded":[{"id":120,"name":"Step","value":{"n":118}}],"consumed":[119]}}');
INSERT INTO golden_errand.events VALUES (2, 123, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":120,"rule":"walk","facts":[120],"id":0},"recorded":[{"id":121,"name":"Step","value":{"n":119}}],"consumed":[120]}}');
INSERT INTO golden_errand.events VALUES (2, 124, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":121,"rule":"walk","facts":[121],"id":0},"recorded":[{"id":122,"name":"Step","value":{"n":120}}],"consumed":[121]}}');
INSERT INTO golden_errand.events VALUES (2, 125, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":122,"rule":"walk","facts":[122],"id":0},"recorded":[{"id":123,"name":"Step","value":{"n":121}}],"consumed":[122]}}');
INSERT INTO golden_errand.events VALUES (2, 126, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":123,"rule":"walk","facts":[123],"id":0},"recorded":[{"id":124,"name":"Step","value":{"n":122}}],"consumed":[123]}}');
INSERT INTO golden_errand.events VALUES (2, 127, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":124,"rule":"walk","facts":[124],"id":0},"recorded":[{"id":125,"name":"Step","value":{"n":123}}],"consumed":[124]}}');
INSERT INTO golden_errand.events VALUES (2, 128, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":125,"rule":"walk","facts":[125],"id":0},"recorded":[{"id":126,"name":"Step","value":{"n":124}}],"consumed":[125]}}');
INSERT INTO golden_errand.events VALUES (2, 129, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":126,"rule":"walk","facts":[126],"id":0},"recorded":[{"id":127,"name":"Step","value":{"n":125}}],"consumed":[126]}}');
INSERT INTO golden_errand.events VALUES (2, 130, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":127,"rule":"walk","facts":[127],"id":0},"recorded":[{"id":128,"name":"Step","value":{"n":126}}],"consumed":[127]}}');
INSERT INTO golden_errand.events VALUES (2, 131, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":128,"rule":"walk","facts":[128],"id":0},"recorded":[{"id":129,"name":"Step","value":{"n":127}}],"consumed":[128]}}');
INSERT INTO golden_errand.events VALUES (2, 132, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":129,"rule":"walk","facts":[129],"id":0},"recorded":[{"id":130,"name":"Step","value":{"n":128}}],"consumed":[129]}}');
INSERT INTO golden_errand.events VALUES (2, 133, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":130,"rule":"walk","facts":[130],"id":0},"recorded":[{"id":131,"name":"Step","value":{"n":129}}],"consumed":[130]}}');
INSERT INTO golden_errand.events VALUES (2, 134, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":131,"rule":"walk","facts":[131],"id":0},"recorded":[{"id":132,"name":"Step","value":{"n":130}}],"consumed":[131]}}');
INSERT INTO golden_errand.events VALUES (2, 135, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":132,"rule":"walk","facts":[132],"id":0},"recorded":[{"id":133,"name":"Step","value":{"n":131}}],"consumed":[132]}}');
INSERT INTO golden_errand.events VALUES (2, 136, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":133,"rule":"walk","facts":[133],"id":0},"recorded":[{"id":134,"name":"Step","value":{"n":132}}],"consumed":[133]}}');
INSERT INTO golden_errand.events VALUES (2, 137, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":134,"rule":"walk","facts":[134],"id":0},"recorded":[{"id":135,"name":"Step","value":{"n":133}}],"consumed":[134]}}');
INSERT INTO golden_errand.events VALUES (2, 138, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":135,"rule":"walk","facts":[135],"id":0},"recorded":[{"id":136,"name":"Step","value":{"n":134}}],"consumed":[135]}}');
INSERT INTO golden_errand.events VALUES (2, 139, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":136,"rule":"walk","facts":[136],"id":0},"recorded":[{"id":137,"name":"Step","value":{"n":135}}],"consumed":[136]}}');
INSERT INTO golden_errand.events VALUES (2, 140, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":137,"rule":"walk","facts":[137],"id":0},"recorded":[{"id":138,"name":"Step","value":{"n":136}}],"consumed":[137]}}');
INSERT INTO golden_errand.events VALUES (2, 141, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":138,"rule":"walk","facts":[138],"id":0},"recorded":[{"id":139,"name":"Step","value":{"n":137}}],"consumed":[138]}}');
INSERT INTO golden_errand.events VALUES (2, 142, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":139,"rule":"walk","facts":[139],"id":0},"recorded":[{"id":140,"name":"Step","value":{"n":138}}],"consumed":[139]}}');
INSERT INTO golden_errand.events VALUES (2, 143, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":140,"rule":"walk","facts":[140],"id":0},"recorded":[{"id":141,"name":"Step","value":{"n":139}}],"consumed":[140]}}');
INSERT INTO golden_errand.events VALUES (2, 144, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":141,"rule":"walk","facts":[141],"id":0},"recorded":[{"id":142,"name":"Step","value":{"n":140}}],"consumed":[141]}}');
INSERT INTO golden_errand.events VALUES (2, 145, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":142,"rule":"walk","facts":[142],"id":0},"recorded":[{"id":143,"name":"Step","value":{"n":141}}],"consumed":[142]}}');
INSERT INTO golden_errand.events VALUES (2, 146, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":143,"rule":"walk","facts":[143],"id":0},"recorded":[{"id":144,"name":"Step","value":{"n":142}}],"consumed":[143]}}');
INSERT INTO golden_errand.events VALUES (2, 147, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":144,"rule":"walk","facts":[144],"id":0},"recorded":[{"id":145,"name":"Step","value":{"n":143}}],"consumed":[144]}}');
INSERT INTO golden_errand.events VALUES (2, 148, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":145,"rule":"walk","facts":[145],"id":0},"recorded":[{"id":146,"name":"Step","value":{"n":144}}],"consumed":[145]}}');
INSERT INTO golden_errand.events VALUES (2, 149, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":146,"rule":"walk","facts":[146],"id":0},"recorded":[{"id":147,"name":"Step","value":{"n":145}}],"consumed":[146]}}');
INSERT INTO golden_errand.events VALUES (2, 150, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":147,"rule":"walk","facts":[147],"id":0},"recorded":[{"id":148,"name":"Step","value":{"n":146}}],"consumed":[147]}}');
INSERT INTO golden_errand.events VALUES (2, 151, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":148,"rule":"walk","facts":[148],"id":0},"recorded":[{"id":149,"name":"Step","value":{"n":147}}],"consumed":[148]}}');
INSERT INTO golden_errand.events VALUES (2, 152, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":149,"rule":"walk","facts":[149],"id":0},"recorded":[{"id":150,"name":"Step","value":{"n":148}}],"consumed":[149]}}');
INSERT INTO golden_errand.events VALUES (2, 153, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":150,"rule":"walk","facts":[150],"id":0},"recorded":[{"id":151,"name":"Step","value":{"n":149}}],"consumed":[150]}}');
INSERT INTO golden_errand.events VALUES (2, 154, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":151,"rule":"walk","facts":[151],"id":0},"recorded":[{"id":152,"name":"Step","value":{"n":150}}],"consumed":[151]}}');
INSERT INTO golden_errand.events VALUES (2, 155, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":152,"rule":"walk","facts":[152],"id":0},"recorded":[{"id":153,"name":"Step","value":{"n":151}}],"consumed":[152]}}');
INSERT INTO golden_errand.events VALUES (2, 156, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":153,"rule":"walk","facts":[153],"id":0},"recorded":[{"id":154,"name":"Step","value":{"n":152}}],"consumed":[153]}}');
INSERT INTO golden_errand.events VALUES (2, 157, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":154,"rule":"walk","facts":[154],"id":0},"recorded":[{"id":155,"name":"Step","value":{"n":153}}],"consumed":[154]}}');
INSERT INTO golden_errand.events VALUES (2, 158, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":155,"rule":"walk","facts":[155],"id":0},"recorded":[{"id":156,"name":"Step","value":{"n":154}}],"consumed":[155]}}');
INSERT INTO golden_errand.events VALUES (2, 159, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":156,"rule":"walk","facts":[156],"id":0},"recorded":[{"id":157,"name":"Step","value":{"n":155}}],"consumed":[156]}}');
INSERT INTO golden_errand.events VALUES (2, 160, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":157,"rule":"walk","facts":[157],"id":0},"recorded":[{"id":158,"name":"Step","value":{"n":156}}],"consumed":[157]}}');
INSERT INTO golden_errand.events VALUES (2, 161, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":158,"rule":"walk","facts":[158],"id":0},"recorded":[{"id":159,"name":"Step","value":{"n":157}}],"consumed":[158]}}');
INSERT INTO golden_errand.events VALUES (2, 162, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":159,"rule":"walk","facts":[159],"id":0},"recorded":[{"id":160,"name":"Step","value":{"n":158}}],"consumed":[159]}}');
INSERT INTO golden_errand.events VALUES (2, 163, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":160,"rule":"walk","facts":[160],"id":0},"recorded":[{"id":161,"name":"Step","value":{"n":159}}],"consumed":[160]}}');
INSERT INTO golden_errand.events VALUES (2, 164, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":161,"rule":"walk","facts":[161],"id":0},"recorded":[{"id":162,"name":"Step","value":{"n":160}}],"consumed":[161]}}');
INSERT INTO golden_errand.events VALUES (2, 165, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":162,"rule":"walk","facts":[162],"id":0},"recorded":[{"id":163,"name":"Step","value":{"n":161}}],"consumed":[162]}}');
INSERT INTO golden_errand.events VALUES (2, 166, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":163,"rule":"walk","facts":[163],"id":0},"recorded":[{"id":164,"name":"Step","value":{"n":162}}],"consumed":[163]}}');
INSERT INTO golden_errand.events VALUES (2, 167, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":164,"rule":"walk","facts":[164],"id":0},"recorded":[{"id":165,"name":"Step","value":{"n":163}}],"consumed":[164]}}');
INSERT INTO golden_errand.events VALUES (2, 168, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":165,"rule":"walk","facts":[165],"id":0},"recorded":[{"id":166,"name":"Step","value":{"n":164}}],"consumed":[165]}}');
INSERT INTO golden_errand.events VALUES (2, 169, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":166,"rule":"walk","facts":[166],"id":0},"recorded":[{"id":167,"name":"Step","value":{"n":165}}],"consumed":[166]}}');
INSERT INTO golden_errand.events VALUES (2, 170, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":167,"rule":"walk","facts":[167],"id":0},"recorded":[{"id":168,"name":"Step","value":{"n":166}}],"consumed":[167]}}');
INSERT INTO golden_errand.events VALUES (2, 171, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":168,"rule":"walk","facts":[168],"id":0},"recorded":[{"id":169,"name":"Step","value":{"n":167}}],"consumed":[168]}}');
INSERT INTO golden_errand.events VALUES (2, 172, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":169,"rule":"walk","facts":[169],"id":0},"recorded":[{"id":170,"name":"Step","value":{"n":168}}],"consumed":[169]}}');
INSERT INTO golden_errand.events VALUES (2, 173, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":170,"rule":"walk","facts":[170],"id":0},"recorded":[{"id":171,"name":"Step","value":{"n":169}}],"consumed":[170]}}');
INSERT INTO golden_errand.events VALUES (2, 174, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":171,"rule":"walk","facts":[171],"id":0},"recorded":[{"id":172,"name":"Step","value":{"n":170}}],"consumed":[171]}}');
INSERT INTO golden_errand.events VALUES (2, 175, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":172,"rule":"walk","facts":[172],"id":0},"recorded":[{"id":173,"name":"Step","value":{"n":171}}],"consumed":[172]}}');
INSERT INTO golden_errand.events VALUES (2, 176, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":173,"rule":"walk","facts":[173],"id":0},"recorded":[{"id":174,"name":"Step","value":{"n":172}}],"consumed":[173]}}');
INSERT INTO golden_errand.events VALUES (2, 177, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":174,"rule":"walk","facts":[174],"id":0},"recorded":[{"id":175,"name":"Step","value":{"n":173}}],"consumed":[174]}}');
INSERT INTO golden_errand.events VALUES (2, 178, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":175,"rule":"walk","facts":[175],"id":0},"recorded":[{"id":176,"name":"Step","value":{"n":174}}],"consumed":[175]}}');
INSERT INTO golden_errand.events VALUES (2, 179, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":176,"rule":"walk","facts":[176],"id":0},"recorded":[{"id":177,"name":"Step","value":{"n":175}}],"consumed":[176]}}');
INSERT INTO golden_errand.events VALUES (2, 180, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":177,"rule":"walk","facts":[177],"id":0},"recorded":[{"id":178,"name":"Step","value":{"n":176}}],"consumed":[177]}}');
INSERT INTO golden_errand.events VALUES (2, 181, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":178,"rule":"walk","facts":[178],"id":0},"recorded":[{"id":179,"name":"Step","value":{"n":177}}],"consumed":[178]}}');
INSERT INTO golden_errand.events VALUES (2, 182, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":179,"rule":"walk","facts":[179],"id":0},"recorded":[{"id":180,"name":"Step","value":{"n":178}}],"consumed":[179]}}');
INSERT INTO golden_errand.events VALUES (2, 183, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":180,"rule":"walk","facts":[180],"id":0},"recorded":[{"id":181,"name":"Step","value":{"n":179}}],"consumed":[180]}}');
INSERT INTO golden_errand.events VALUES (2, 184, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":181,"rule":"walk","facts":[181],"id":0},"recorded":[{"id":182,"name":"Step","value":{"n":180}}],"consumed":[181]}}');
INSERT INTO golden_errand.events VALUES (2, 185, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":182,"rule":"walk","facts":[182],"id":0},"recorded":[{"id":183,"name":"Step","value":{"n":181}}],"consumed":[182]}}');
INSERT INTO golden_errand.events VALUES (2, 186, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":183,"rule":"walk","facts":[183],"id":0},"recorded":[{"id":184,"name":"Step","value":{"n":182}}],"consumed":[183]}}');
INSERT INTO golden_errand.events VALUES (2, 187, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":184,"rule":"walk","facts":[184],"id":0},"recorded":[{"id":185,"name":"Step","value":{"n":183}}],"consumed":[184]}}');
INSERT INTO golden_errand.events VALUES (2, 188, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":185,"rule":"walk","facts":[185],"id":0},"recorded":[{"id":186,"name":"Step","value":{"n":184}}],"consumed":[185]}}');
INSERT INTO golden_errand.events VALUES (2, 189, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":186,"rule":"walk","facts":[186],"id":0},"recorded":[{"id":187,"name":"Step","value":{"n":185}}],"consumed":[186]}}');
INSERT INTO golden_errand.events VALUES (2, 190, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":187,"rule":"walk","facts":[187],"id":0},"recorded":[{"id":188,"name":"Step","value":{"n":186}}],"consumed":[187]}}');
INSERT INTO golden_errand.events VALUES (2, 191, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":188,"rule":"walk","facts":[188],"id":0},"recorded":[{"id":189,"name":"Step","value":{"n":187}}],"consumed":[188]}}');
INSERT INTO golden_errand.events VALUES (2, 192, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":189,"rule":"walk","facts":[189],"id":0},"recorded":[{"id":190,"name":"Step","value":{"n":188}}],"consumed":[189]}}');
INSERT INTO golden_errand.events VALUES (2, 193, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":190,"rule":"walk","facts":[190],"id":0},"recorded":[{"id":191,"name":"Step","value":{"n":189}}],"consumed":[190]}}');
INSERT INTO golden_errand.events VALUES (2, 194, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":191,"rule":"walk","facts":[191],"id":0},"recorded":[{"id":192,"name":"Step","value":{"n":190}}],"consumed":[191]}}');
INSERT INTO golden_errand.events VALUES (2, 195, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":192,"rule":"walk","facts":[192],"id":0},"recorded":[{"id":193,"name":"Step","value":{"n":191}}],"consumed":[192]}}');
INSERT INTO golden_errand.events VALUES (2, 196, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":193,"rule":"walk","facts":[193],"id":0},"recorded":[{"id":194,"name":"Step","value":{"n":192}}],"consumed":[193]}}');
INSERT INTO golden_errand.events VALUES (2, 197, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":194,"rule":"walk","facts":[194],"id":0},"recorded":[{"id":195,"name":"Step","value":{"n":193}}],"consumed":[194]}}');
INSERT INTO golden_errand.events VALUES (2, 198, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":195,"rule":"walk","facts":[195],"id":0},"recorded":[{"id":196,"name":"Step","value":{"n":194}}],"consumed":[195]}}');
INSERT INTO golden_errand.events VALUES (2, 199, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":196,"rule":"walk","facts":[196],"id":0},"recorded":[{"id":197,"name":"Step","value":{"n":195}}],"consumed":[196]}}');
INSERT INTO golden_errand.events VALUES (2, 200, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":197,"rule":"walk","facts":[197],"id":0},"recorded":[{"id":198,"name":"Step","value":{"n":196}}],"consumed":[197]}}');
INSERT INTO golden_errand.events VALUES (2, 201, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":198,"rule":"walk","facts":[198],"id":0},"recorded":[{"id":199,"name":"Step","value":{"n":197}}],"consumed":[198]}}');
INSERT INTO golden_errand.events VALUES (2, 202, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":199,"rule":"walk","facts":[199],"id":0},"recorded":[{"id":200,"name":"Step","value":{"n":198}}],"consumed":[199]}}');
INSERT INTO golden_errand.events VALUES (2, 203, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":200,"rule":"walk","facts":[200],"id":0},"recorded":[{"id":201,"name":"Step","value":{"n":199}}],"consumed":[200]}}');
INSERT INTO golden_errand.events VALUES (2, 204, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":201,"rule":"walk","facts":[201],"id":0},"recorded":[{"id":202,"name":"Step","value":{"n":200}}],"consumed":[201]}}');
INSERT INTO golden_errand.events VALUES (2, 205, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":202,"rule":"walk","facts":[202],"id":0},"recorded":[{"id":203,"name":"Step","value":{"n":201}}],"consumed":[202]}}');
INSERT INTO golden_errand.events VALUES (2, 206, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":203,"rule":"walk","facts":[203],"id":0},"recorded":[{"id":204,"name":"Step","value":{"n":202}}],"consumed":[203]}}');
INSERT INTO golden_errand.events VALUES (2, 207, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":204,"rule":"walk","facts":[204],"id":0},"recorded":[{"id":205,"name":"Step","value":{"n":203}}],"consumed":[204]}}');
INSERT INTO golden_errand.events VALUES (2, 208, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":205,"rule":"walk","facts":[205],"id":0},"recorded":[{"id":206,"name":"Step","value":{"n":204}}],"consumed":[205]}}');
INSERT INTO golden_errand.events VALUES (2, 209, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":206,"rule":"walk","facts":[206],"id":0},"recorded":[{"id":207,"name":"Step","value":{"n":205}}],"consumed":[206]}}');
INSERT INTO golden_errand.events VALUES (2, 210, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":207,"rule":"walk","facts":[207],"id":0},"recorded":[{"id":208,"name":"Step","value":{"n":206}}],"consumed":[207]}}');
INSERT INTO golden_errand.events VALUES (2, 211, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":208,"rule":"walk","facts":[208],"id":0},"recorded":[{"id":209,"name":"Step","value":{"n":207}}],"consumed":[208]}}');
INSERT INTO golden_errand.events VALUES (2, 212, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":209,"rule":"walk","facts":[209],"id":0},"recorded":[{"id":210,"name":"Step","value":{"n":208}}],"consumed":[209]}}');
INSERT INTO golden_errand.events VALUES (2, 213, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":210,"rule":"walk","facts":[210],"id":0},"recorded":[{"id":211,"name":"Step","value":{"n":209}}],"consumed":[210]}}');
INSERT INTO golden_errand.events VALUES (2, 214, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":211,"rule":"walk","facts":[211],"id":0},"recorded":[{"id":212,"name":"Step","value":{"n":210}}],"consumed":[211]}}');
INSERT INTO golden_errand.events VALUES (2, 215, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":212,"rule":"walk","facts":[212],"id":0},"recorded":[{"id":213,"name":"Step","value":{"n":211}}],"consumed":[212]}}');
INSERT INTO golden_errand.events VALUES (2, 216, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":213,"rule":"walk","facts":[213],"id":0},"recorded":[{"id":214,"name":"Step","value":{"n":212}}],"consumed":[213]}}');
INSERT INTO golden_errand.events VALUES (2, 217, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":214,"rule":"walk","facts":[214],"id":0},"recorded":[{"id":215,"name":"Step","value":{"n":213}}],"consumed":[214]}}');
INSERT INTO golden_errand.events VALUES (2, 218, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":215,"rule":"walk","facts":[215],"id":0},"recorded":[{"id":216,"name":"Step","value":{"n":214}}],"consumed":[215]}}');
INSERT INTO golden_errand.events VALUES (2, 219, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":216,"rule":"walk","facts":[216],"id":0},"recorded":[{"id":217,"name":"Step","value":{"n":215}}],"consumed":[216]}}');
INSERT INTO golden_errand.events VALUES (2, 220, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":217,"rule":"walk","facts":[217],"id":0},"recorded":[{"id":218,"name":"Step","value":{"n":216}}],"consumed":[217]}}');
INSERT INTO golden_errand.events VALUES (2, 221, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":218,"rule":"walk","facts":[218],"id":0},"recorded":[{"id":219,"name":"Step","value":{"n":217}}],"consumed":[218]}}');
INSERT INTO golden_errand.events VALUES (2, 222, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":219,"rule":"walk","facts":[219],"id":0},"recorded":[{"id":220,"name":"Step","value":{"n":218}}],"consumed":[219]}}');
INSERT INTO golden_errand.events VALUES (2, 223, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":220,"rule":"walk","facts":[220],"id":0},"recorded":[{"id":221,"name":"Step","value":{"n":219}}],"consumed":[220]}}');
INSERT INTO golden_errand.events VALUES (2, 224, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":221,"rule":"walk","facts":[221],"id":0},"recorded":[{"id":222,"name":"Step","value":{"n":220}}],"consumed":[221]}}');
INSERT INTO golden_errand.events VALUES (2, 225, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":222,"rule":"walk","facts":[222],"id":0},"recorded":[{"id":223,"name":"Step","value":{"n":221}}],"consumed":[222]}}');
INSERT INTO golden_errand.events VALUES (2, 226, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":223,"rule":"walk","facts":[223],"id":0},"recorded":[{"id":224,"name":"Step","value":{"n":222}}],"consumed":[223]}}');
INSERT INTO golden_errand.events VALUES (2, 227, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":224,"rule":"walk","facts":[224],"id":0},"recorded":[{"id":225,"name":"Step","value":{"n":223}}],"consumed":[224]}}');
INSERT INTO golden_errand.events VALUES (2, 228, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":225,"rule":"walk","facts":[225],"id":0},"recorded":[{"id":226,"name":"Step","value":{"n":224}}],"consumed":[225]}}');
INSERT INTO golden_errand.events VALUES (2, 229, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":226,"rule":"walk","facts":[226],"id":0},"recorded":[{"id":227,"name":"Step","value":{"n":225}}],"consumed":[226]}}');
INSERT INTO golden_errand.events VALUES (2, 230, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":227,"rule":"walk","facts":[227],"id":0},"recorded":[{"id":228,"name":"Step","value":{"n":226}}],"consumed":[227]}}');
INSERT INTO golden_errand.events VALUES (2, 231, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":228,"rule":"walk","facts":[228],"id":0},"recorded":[{"id":229,"name":"Step","value":{"n":227}}],"consumed":[228]}}');
INSERT INTO golden_errand.events VALUES (2, 232, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":229,"rule":"walk","facts":[229],"id":0},"recorded":[{"id":230,"name":"Step","value":{"n":228}}],"consumed":[229]}}');
INSERT INTO golden_errand.events VALUES (2, 233, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":230,"rule":"walk","facts":[230],"id":0},"recorded":[{"id":231,"name":"Step","value":{"n":229}}],"consumed":[230]}}');
INSERT INTO golden_errand.events VALUES (2, 234, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":231,"rule":"walk","facts":[231],"id":0},"recorded":[{"id":232,"name":"Step","value":{"n":230}}],"consumed":[231]}}');
INSERT INTO golden_errand.events VALUES (2, 235, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":232,"rule":"walk","facts":[232],"id":0},"recorded":[{"id":233,"name":"Step","value":{"n":231}}],"consumed":[232]}}');
INSERT INTO golden_errand.events VALUES (2, 236, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":233,"rule":"walk","facts":[233],"id":0},"recorded":[{"id":234,"name":"Step","value":{"n":232}}],"consumed":[233]}}');
INSERT INTO golden_errand.events VALUES (2, 237, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":234,"rule":"walk","facts":[234],"id":0},"recorded":[{"id":235,"name":"Step","value":{"n":233}}],"consumed":[234]}}');
INSERT INTO golden_errand.events VALUES (2, 238, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":235,"rule":"walk","facts":[235],"id":0},"recorded":[{"id":236,"name":"Step","value":{"n":234}}],"consumed":[235]}}');
INSERT INTO golden_errand.events VALUES (2, 239, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":236,"rule":"walk","facts":[236],"id":0},"recorded":[{"id":237,"name":"Step","value":{"n":235}}],"consumed":[236]}}');
INSERT INTO golden_errand.events VALUES (2, 240, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":237,"rule":"walk","facts":[237],"id":0},"recorded":[{"id":238,"name":"Step","value":{"n":236}}],"consumed":[237]}}');
INSERT INTO golden_errand.events VALUES (2, 241, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":238,"rule":"walk","facts":[238],"id":0},"recorded":[{"id":239,"name":"Step","value":{"n":237}}],"consumed":[238]}}');
INSERT INTO golden_errand.events VALUES (2, 242, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":239,"rule":"walk","facts":[239],"id":0},"recorded":[{"id":240,"name":"Step","value":{"n":238}}],"consumed":[239]}}');
INSERT INTO golden_errand.events VALUES (2, 243, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":240,"rule":"walk","facts":[240],"id":0},"recorded":[{"id":241,"name":"Step","value":{"n":239}}],"consumed":[240]}}');
INSERT INTO golden_errand.events VALUES (2, 244, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":241,"rule":"walk","facts":[241],"id":0},"recorded":[{"id":242,"name":"Step","value":{"n":240}}],"consumed":[241]}}');
INSERT INTO golden_errand.events VALUES (2, 245, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":242,"rule":"walk","facts":[242],"id":0},"recorded":[{"id":243,"name":"Step","value":{"n":241}}],"consumed":[242]}}');
INSERT INTO golden_errand.events VALUES (2, 246, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":243,"rule":"walk","facts":[243],"id":0},"recorded":[{"id":244,"name":"Step","value":{"n":242}}],"consumed":[243]}}');
INSERT INTO golden_errand.events VALUES (2, 247, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":244,"rule":"walk","facts":[244],"id":0},"recorded":[{"id":245,"name":"Step","value":{"n":243}}],"consumed":[244]}}');
INSERT INTO golden_errand.events VALUES (2, 248, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":245,"rule":"walk","facts":[245],"id":0},"recorded":[{"id":246,"name":"Step","value":{"n":244}}],"consumed":[245]}}');
INSERT INTO golden_errand.events VALUES (2, 249, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":246,"rule":"walk","facts":[246],"id":0},"recorded":[{"id":247,"name":"Step","value":{"n":245}}],"consumed":[246]}}');
INSERT INTO golden_errand.events VALUES (2, 250, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":247,"rule":"walk","facts":[247],"id":0},"recorded":[{"id":248,"name":"Step","value":{"n":246}}],"consumed":[247]}}');
INSERT INTO golden_errand.events VALUES (2, 251, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":248,"rule":"walk","facts":[248],"id":0},"recorded":[{"id":249,"name":"Step","value":{"n":247}}],"consumed":[248]}}');
INSERT INTO golden_errand.events VALUES (2, 252, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":249,"rule":"walk","facts":[249],"id":0},"recorded":[{"id":250,"name":"Step","value":{"n":248}}],"consumed":[249]}}');
INSERT INTO golden_errand.events VALUES (2, 253, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":250,"rule":"walk","facts":[250],"id":0},"recorded":[{"id":251,"name":"Step","value":{"n":249}}],"consumed":[250]}}');
INSERT INTO golden_errand.events VALUES (2, 254, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":251,"rule":"walk","facts":[251],"id":0},"recorded":[{"id":252,"name":"Step","value":{"n":250}}],"consumed":[251]}}');
INSERT INTO golden_errand.events VALUES (2, 255, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":252,"rule":"walk","facts":[252],"id":0},"recorded":[{"id":253,"name":"Step","value":{"n":251}}],"consumed":[252]}}');
INSERT INTO golden_errand.events VALUES (2, 256, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":253,"rule":"walk","facts":[253],"id":0},"recorded":[{"id":254,"name":"Step","value":{"n":252}}],"consumed":[253]}}');
INSERT INTO golden_errand.events VALUES (2, 257, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":254,"rule":"walk","facts":[254],"id":0},"recorded":[{"id":255,"name":"Step","value":{"n":253}}],"consumed":[254]}}');
INSERT INTO golden_errand.events VALUES (2, 258, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":255,"rule":"walk","facts":[255],"id":0},"recorded":[{"id":256,"name":"Step","value":{"n":254}}],"consumed":[255]}}');
INSERT INTO golden_errand.events VALUES (2, 259, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":256,"rule":"walk","facts":[256],"id":0},"recorded":[{"id":257,"name":"Step","value":{"n":255}}],"consumed":[256]}}');
INSERT INTO golden_errand.events VALUES (2, 260, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":257,"rule":"walk","facts":[257],"id":0},"recorded":[{"id":258,"name":"Step","value":{"n":256}}],"consumed":[257]}}');
INSERT INTO golden_errand.events VALUES (2, 261, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":258,"rule":"walk","facts":[258],"id":0},"recorded":[{"id":259,"name":"Step","value":{"n":257}}],"consumed":[258]}}');
INSERT INTO golden_errand.events VALUES (2, 262, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":259,"rule":"walk","facts":[259],"id":0},"recorded":[{"id":260,"name":"Step","value":{"n":258}}],"consumed":[259]}}');
INSERT INTO golden_errand.events VALUES (2, 263, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":260,"rule":"walk","facts":[260],"id":0},"recorded":[{"id":261,"name":"Step","value":{"n":259}}],"consumed":[260]}}');
INSERT INTO golden_errand.events VALUES (2, 264, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":261,"rule":"walk","facts":[261],"id":0},"recorded":[{"id":262,"name":"Step","value":{"n":260}}],"consumed":[261]}}');
INSERT INTO golden_errand.events VALUES (2, 265, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":262,"rule":"walk","facts":[262],"id":0},"recorded":[{"id":263,"name":"Step","value":{"n":261}}],"consumed":[262]}}');
INSERT INTO golden_errand.events VALUES (2, 266, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":263,"rule":"walk","facts":[263],"id":0},"recorded":[{"id":264,"name":"Step","value":{"n":262}}],"consumed":[263]}}');
INSERT INTO golden_errand.events VALUES (2, 267, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":264,"rule":"walk","facts":[264],"id":0},"recorded":[{"id":265,"name":"Step","value":{"n":263}}],"consumed":[264]}}');
INSERT INTO golden_errand.events VALUES (2, 268, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":265,"rule":"walk","facts":[265],"id":0},"recorded":[{"id":266,"name":"Step","value":{"n":264}}],"consumed":[265]}}');
INSERT INTO golden_errand.events VALUES (2, 269, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":266,"rule":"walk","facts":[266],"id":0},"recorded":[{"id":267,"name":"Step","value":{"n":265}}],"consumed":[266]}}');
INSERT INTO golden_errand.events VALUES (2, 270, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":267,"rule":"walk","facts":[267],"id":0},"recorded":[{"id":268,"name":"Step","value":{"n":266}}],"consumed":[267]}}');
INSERT INTO golden_errand.events VALUES (2, 271, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":268,"rule":"walk","facts":[268],"id":0},"recorded":[{"id":269,"name":"Step","value":{"n":267}}],"consumed":[268]}}');
INSERT INTO golden_errand.events VALUES (2, 272, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":269,"rule":"walk","facts":[269],"id":0},"recorded":[{"id":270,"name":"Step","value":{"n":268}}],"consumed":[269]}}');
INSERT INTO golden_errand.events VALUES (2, 273, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":270,"rule":"walk","facts":[270],"id":0},"recorded":[{"id":271,"name":"Step","value":{"n":269}}],"consumed":[270]}}');
INSERT INTO golden_errand.events VALUES (2, 274, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":271,"rule":"walk","facts":[271],"id":0},"recorded":[{"id":272,"name":"Step","value":{"n":270}}],"consumed":[271]}}');
INSERT INTO golden_errand.events VALUES (2, 275, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":272,"rule":"walk","facts":[272],"id":0},"recorded":[{"id":273,"name":"Step","value":{"n":271}}],"consumed":[272]}}');
INSERT INTO golden_errand.events VALUES (2, 276, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":273,"rule":"walk","facts":[273],"id":0},"recorded":[{"id":274,"name":"Step","value":{"n":272}}],"consumed":[273]}}');
INSERT INTO golden_errand.events VALUES (2, 277, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":274,"rule":"walk","facts":[274],"id":0},"recorded":[{"id":275,"name":"Step","value":{"n":273}}],"consumed":[274]}}');
INSERT INTO golden_errand.events VALUES (2, 278, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":275,"rule":"walk","facts":[275],"id":0},"recorded":[{"id":276,"name":"Step","value":{"n":274}}],"consumed":[275]}}');
INSERT INTO golden_errand.events VALUES (2, 279, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":276,"rule":"walk","facts":[276],"id":0},"recorded":[{"id":277,"name":"Step","value":{"n":275}}],"consumed":[276]}}');
INSERT INTO golden_errand.events VALUES (2, 280, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":277,"rule":"walk","facts":[277],"id":0},"recorded":[{"id":278,"name":"Step","value":{"n":276}}],"consumed":[277]}}');
INSERT INTO golden_errand.events VALUES (2, 281, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":278,"rule":"walk","facts":[278],"id":0},"recorded":[{"id":279,"name":"Step","value":{"n":277}}],"consumed":[278]}}');
INSERT INTO golden_errand.events VALUES (2, 282, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":279,"rule":"walk","facts":[279],"id":0},"recorded":[{"id":280,"name":"Step","value":{"n":278}}],"consumed":[279]}}');
INSERT INTO golden_errand.events VALUES (2, 283, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":280,"rule":"walk","facts":[280],"id":0},"recorded":[{"id":281,"name":"Step","value":{"n":279}}],"consumed":[280]}}');
INSERT INTO golden_errand.events VALUES (2, 284, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":281,"rule":"walk","facts":[281],"id":0},"recorded":[{"id":282,"name":"Step","value":{"n":280}}],"consumed":[281]}}');
INSERT INTO golden_errand.events VALUES (2, 285, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":282,"rule":"walk","facts":[282],"id":0},"recorded":[{"id":283,"name":"Step","value":{"n":281}}],"consumed":[282]}}');
INSERT INTO golden_errand.events VALUES (2, 286, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":283,"rule":"walk","facts":[283],"id":0},"recorded":[{"id":284,"name":"Step","value":{"n":282}}],"consumed":[283]}}');
INSERT INTO golden_errand.events VALUES (2, 287, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":284,"rule":"walk","facts":[284],"id":0},"recorded":[{"id":285,"name":"Step","value":{"n":283}}],"consumed":[284]}}');
INSERT INTO golden_errand.events VALUES (2, 288, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":285,"rule":"walk","facts":[285],"id":0},"recorded":[{"id":286,"name":"Step","value":{"n":284}}],"consumed":[285]}}');
INSERT INTO golden_errand.events VALUES (2, 289, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":286,"rule":"walk","facts":[286],"id":0},"recorded":[{"id":287,"name":"Step","value":{"n":285}}],"consumed":[286]}}');
INSERT INTO golden_errand.events VALUES (2, 290, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":287,"rule":"walk","facts":[287],"id":0},"recorded":[{"id":288,"name":"Step","value":{"n":286}}],"consumed":[287]}}');
INSERT INTO golden_errand.events VALUES (2, 291, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":288,"rule":"walk","facts":[288],"id":0},"recorded":[{"id":289,"name":"Step","value":{"n":287}}],"consumed":[288]}}');
INSERT INTO golden_errand.events VALUES (2, 292, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":289,"rule":"walk","facts":[289],"id":0},"recorded":[{"id":290,"name":"Step","value":{"n":288}}],"consumed":[289]}}');
INSERT INTO golden_errand.events VALUES (2, 293, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":290,"rule":"walk","facts":[290],"id":0},"recorded":[{"id":291,"name":"Step","value":{"n":289}}],"consumed":[290]}}');
INSERT INTO golden_errand.events VALUES (2, 294, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":291,"rule":"walk","facts":[291],"id":0},"recorded":[{"id":292,"name":"Step","value":{"n":290}}],"consumed":[291]}}');
INSERT INTO golden_errand.events VALUES (2, 295, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":292,"rule":"walk","facts":[292],"id":0},"recorded":[{"id":293,"name":"Step","value":{"n":291}}],"consumed":[292]}}');
INSERT INTO golden_errand.events VALUES (2, 296, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":293,"rule":"walk","facts":[293],"id":0},"recorded":[{"id":294,"name":"Step","value":{"n":292}}],"consumed":[293]}}');
INSERT INTO golden_errand.events VALUES (2, 297, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":294,"rule":"walk","facts":[294],"id":0},"recorded":[{"id":295,"name":"Step","value":{"n":293}}],"consumed":[294]}}');
INSERT INTO golden_errand.events VALUES (2, 298, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":295,"rule":"walk","facts":[295],"id":0},"recorded":[{"id":296,"name":"Step","value":{"n":294}}],"consumed":[295]}}');
INSERT INTO golden_errand.events VALUES (2, 299, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":296,"rule":"walk","facts":[296],"id":0},"recorded":[{"id":297,"name":"Step","value":{"n":295}}],"consumed":[296]}}');
INSERT INTO golden_errand.events VALUES (2, 300, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":297,"rule":"walk","facts":[297],"id":0},"recorded":[{"id":298,"name":"Step","value":{"n":296}}],"consumed":[297]}}');
INSERT INTO golden_errand.events VALUES (2, 301, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":298,"rule":"walk","facts":[298],"id":0},"recorded":[{"id":299,"name":"Step","value":{"n":297}}],"consumed":[298]}}');
INSERT INTO golden_errand.events VALUES (2, 302, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":299,"rule":"walk","facts":[299],"id":0},"recorded":[{"id":300,"name":"Step","value":{"n":298}}],"consumed":[299]}}');
INSERT INTO golden_errand.events VALUES (2, 303, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":300,"rule":"walk","facts":[300],"id":0},"recorded":[{"id":301,"name":"Step","value":{"n":299}}],"consumed":[300]}}');
INSERT INTO golden_errand.events VALUES (2, 304, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":301,"rule":"walk","facts":[301],"id":0},"recorded":[{"id":302,"name":"Step","value":{"n":300}}],"consumed":[301]}}');
INSERT INTO golden_errand.events VALUES (2, 305, 1799076218185, 1, -5645728154620698193, '{"committed":{"block":{"firing":302,"rule":"prepare","facts":[1],"id":0},"requested":[{"id":1,"site":0,"key":"eff_25117f8d84cc05179ddfb6852ef6e0de","kind":"tracker.file","target":"chores","input":{"title":"Oil the hinge"}},{"id":2,"site":1,"key":"eff_3787b0fd95189d5eff96a5649c4aa651","kind":"ledger.append","target":"diary","input":{"entry":{"id":"north"}}},{"id":3,"site":2,"key":"eff_6a44ec9f641b24e6d12fc7aa6b097d06","kind":"counter.consume","target":"visits","input":{"amount":6,"key":"north"}},{"id":4,"site":3,"key":"eff_2cbbc0d9a799c1888b95e174382a7759","kind":"lease.acquire","target":"gate","input":{"key":"north"}}],"armed":[1,2,3,4]}}');
INSERT INTO golden_errand.events VALUES (2, 306, 1799076218252, 1, -5074344283586702478, '{"run_started":{"effect":1,"attempt":1,"provider":"tracker","worker":"wrk_5ea43c0d5fa04298bff60e3ce914644c"}}');
INSERT INTO golden_errand.events VALUES (2, 307, 1799076218252, 1, -5074344283586702478, '{"settled":{"effect":1,"attempt":1,"outcome":{"status":"completed","summary":"filed WS-1","value":{"id":"WS-1","queue":"chores","title":"Oil the hinge"}}}}');
INSERT INTO golden_errand.events VALUES (2, 308, 1799076218252, 1, -5074344283586702478, '{"derived":{"fact":{"id":303,"name":"tracker.file.completed","value":{"effect_id":"eff_25117f8d84cc05179ddfb6852ef6e0de","run_id":"eff_25117f8d84cc05179ddfb6852ef6e0de.1","status":"completed","summary":"filed WS-1","value":{"id":"WS-1","queue":"chores","title":"Oil the hinge"}}},"origin":{"outcome":1}}}');
INSERT INTO golden_errand.events VALUES (2, 309, 1799076218252, 1, -5074344283586702478, '{"run_started":{"effect":2,"attempt":1,"provider":"coordination","worker":"wrk_5ea43c0d5fa04298bff60e3ce914644c"}}');
INSERT INTO golden_errand.events VALUES (2, 310, 1799076218252, 1, -5074344283586702478, '{"settled":{"effect":2,"attempt":1,"outcome":{"status":"completed","summary":"Appended: entry 1 of diary","value":{"ledger":"diary","partition":"north","seq":1,"variant":"Appended"}}}}');
INSERT INTO golden_errand.events VALUES (2, 311, 1799076218252, 1, -5074344283586702478, '{"derived":{"fact":{"id":304,"name":"ledger.append.completed","value":{"effect_id":"eff_3787b0fd95189d5eff96a5649c4aa651","run_id":"eff_3787b0fd95189d5eff96a5649c4aa651.1","status":"completed","summary":"Appended: entry 1 of diary","value":{"ledger":"diary","partition":"north","seq":1,"variant":"Appended"}}},"origin":{"outcome":2}}}');
INSERT INTO golden_errand.events VALUES (2, 312, 1799076218252, 1, -5074344283586702478, '{"run_started":{"effect":3,"attempt":1,"provider":"coordination","worker":"wrk_5ea43c0d5fa04298bff60e3ce914644c"}}');
INSERT INTO golden_errand.events VALUES (2, 313, 1799076218252, 1, -5074344283586702478, '{"settled":{"effect":3,"attempt":1,"outcome":{"status":"completed","summary":"Ok: visits for north has 4 left","value":{"counter":"visits","key":"north","period":"2027-01","remaining":4,"variant":"Ok"}}}}');
INSERT INTO golden_errand.events VALUES (2, 314, 1799076218252, 1, -5074344283586702478, '{"derived":{"fact":{"id":305,"name":"counter.consume.completed","value":{"effect_id":"eff_6a44ec9f641b24e6d12fc7aa6b097d06","run_id":"eff_6a44ec9f641b24e6d12fc7aa6b097d06.1","status":"completed","summary":"Ok: visits for north has 4 left","value":{"counter":"visits","key":"north","period":"2027-01","remaining":4,"variant":"Ok"}}},"origin":{"outcome":3}}}');
INSERT INTO golden_errand.events VALUES (2, 315, 1799076218252, 1, -5074344283586702478, '{"run_started":{"effect":4,"attempt":1,"provider":"coordination","worker":"wrk_5ea43c0d5fa04298bff60e3ce914644c"}}');
INSERT INTO golden_errand.events VALUES (2, 316, 1799076218252, 1, -5074344283586702478, '{"settled":{"effect":4,"attempt":1,"outcome":{"status":"completed","summary":"Held: gate for north","value":{"key":"north","resource":"gate","variant":"Held"}}}}');
INSERT INTO golden_errand.events VALUES (2, 317, 1799076218252, 1, -5074344283586702478, '{"derived":{"fact":{"id":306,"name":"lease.acquire.completed","value":{"effect_id":"eff_2cbbc0d9a799c1888b95e174382a7759","run_id":"eff_2cbbc0d9a799c1888b95e174382a7759.1","status":"completed","summary":"Held: gate for north","value":{"key":"north","resource":"gate","variant":"Held"}}},"origin":{"outcome":4}}}');
INSERT INTO golden_errand.events VALUES (2, 318, 1799076218252, 1, -7719933302197018764, '{"committed":{"block":{"firing":302,"rule":"prepare","facts":[1],"id":1},"recorded":[{"id":307,"name":"Step","value":{"n":1000}}]}}');
INSERT INTO golden_errand.events VALUES (2, 319, 1799076218252, 1, -7719933302197018764, '{"committed":{"block":{"firing":302,"rule":"prepare","facts":[1],"id":2}}}');
INSERT INTO golden_errand.events VALUES (2, 320, 1799076218252, 1, -7719933302197018764, '{"committed":{"block":{"firing":302,"rule":"prepare","facts":[1],"id":3}}}');
INSERT INTO golden_errand.events VALUES (2, 321, 1799076218252, 1, -7719933302197018764, '{"committed":{"block":{"firing":302,"rule":"prepare","facts":[1],"id":4},"requested":[{"id":5,"site":4,"key":"eff_e6d2bf312085000d0a5b10048d2e454d","kind":"agent.tell","target":"scout","input":{"prompt":"Look."}}],"armed":[5]}}');
INSERT INTO golden_errand.events VALUES (2, 322, 1799076218253, 1, -6821138720881202456, '{"run_started":{"effect":5,"attempt":1,"provider":"fixture","worker":"wrk_5ea43c0d5fa04298bff60e3ce914644c"}}');
INSERT INTO golden_errand.events VALUES (2, 323, 1799076218253, 1, -6821138720881202456, '{"settled":{"effect":5,"attempt":1,"outcome":{"status":"completed","summary":"fixture completed","value":{"agent":"scout","effect_id":"eff_e6d2bf312085000d0a5b10048d2e454d","id":"eff_e6d2bf312085000d0a5b10048d2e454d.1","provider":"fixture","run_id":"eff_e6d2bf312085000d0a5b10048d2e454d.1","status":"completed","summary":"fixture completed","text":"fixture completed"}}}}');
INSERT INTO golden_errand.events VALUES (2, 324, 1799076218253, 1, -6821138720881202456, '{"derived":{"fact":{"id":308,"name":"agent.turn.completed","value":{"agent":"scout","effect_id":"eff_e6d2bf312085000d0a5b10048d2e454d","id":"eff_e6d2bf312085000d0a5b10048d2e454d.1","provider":"fixture","run_id":"eff_e6d2bf312085000d0a5b10048d2e454d.1","status":"completed","summary":"fixture completed","text":"fixture completed"}},"origin":{"outcome":5}}}');
INSERT INTO golden_errand.events VALUES (2, 325, 1799076218253, 1, -7458994562026540729, '{"committed":{"block":{"firing":302,"rule":"prepare","facts":[1],"id":5},"requested":[{"id":6,"site":5,"key":"eff_567369becce7309ce63192ddd33c9492","kind":"human.ask","target":null,"input":{"choices":["left","right"],"prompt":"Which way?"}},{"id":7,"site":6,"key":"eff_1dc3075abeb456daa23ad1cc85b2b322","kind":"human.answer","target":null,"input":{"choices":["left","right"],"prompt":"Which way?"}}]}}');
INSERT INTO golden_errand.events VALUES (2, 326, 1799076218279, 1, -5501135449648320609, '{"run_started":{"effect":6,"attempt":1,"provider":"inbox","worker":"wrk_5ea43c0d5fa04298bff60e3ce914644c"}}');
INSERT INTO golden_errand.events VALUES (2, 327, 1799076218279, 1, -5501135449648320609, '{"settled":{"effect":6,"attempt":1,"outcome":{"status":"completed","summary":"posted Q-1","value":{"inbox_item_id":"Q-1"}}}}');
INSERT INTO golden_errand.events VALUES (2, 328, 1799076218279, 1, -5501135449648320609, '{"derived":{"fact":{"id":309,"name":"human.ask.completed","value":{"effect_id":"eff_567369becce7309ce63192ddd33c9492","run_id":"eff_567369becce7309ce63192ddd33c9492.1","status":"completed","summary":"posted Q-1","value":{"inbox_item_id":"Q-1"}}},"origin":{"outcome":6}}}');
INSERT INTO golden_errand.holds OVERRIDING SYSTEM VALUE VALUES ('Runner', 'gate', 'north', 'ins_6b3d343bcf6fdd6da9ebbcdd94b00d3e', 1799076218251, 4952676218251, 1);
INSERT INTO golden_errand.inbox VALUES (1, 'eff_1dc3075abeb456daa23ad1cc85b2b322', '{"asked_by":"eff_567369becce7309ce63192ddd33c9492","choices":["left","right"],"effect":7,"instance":"ins_6b3d343bcf6fdd6da9ebbcdd94b00d3e","key":"eff_1dc3075abeb456daa23ad1cc85b2b322","prompt":"Which way?"}');
INSERT INTO golden_errand.instances OVERRIDING SYSTEM VALUE VALUES (1, 'ins_fe4bae49b2634bbf9b4eb0a60a84d496', 3, 1799076218148, NULL, NULL, 0);
INSERT INTO golden_errand.instances OVERRIDING SYSTEM VALUE VALUES (2, 'ins_6b3d343bcf6fdd6da9ebbcdd94b00d3e', 328, 1799076218185, NULL, NULL, 0);
INSERT INTO golden_errand.issues VALUES (1, 'chores', 'Oil the hinge', '', '[]', '{}', NULL, 'open', NULL, NULL, NULL, 0, NULL, NULL);
INSERT INTO golden_errand.last_recovery VALUES (true, 0);
INSERT INTO golden_errand.ledger_entries VALUES ('Runner', 'diary', 1, 'north', '{"id":"north"}', 'ins_6b3d343bcf6fdd6da9ebbcdd94b00d3e', 1799076218240, 4952676218240);
INSERT INTO golden_errand.metadata VALUES ('home', '{"parts":["beside","beside"],"folder":{"path":"/errand","store_folder":null},"file":null,"searched":null}');
INSERT INTO golden_errand.metadata VALUES ('provenance/ins_fe4bae49b2634bbf9b4eb0a60a84d496', '{"folder":{"path":"/errand","store_folder":null},"program_folder":{"path":"/errand","store_folder":null}}');
INSERT INTO golden_errand.metadata VALUES ('provenance/ins_6b3d343bcf6fdd6da9ebbcdd94b00d3e', '{"folder":{"path":"/errand","store_folder":null},"program_folder":{"path":"/errand","store_folder":null},"ancestors":["ins_fe4bae49b2634bbf9b4eb0a60a84d496"]}');
INSERT INTO golden_errand.programs VALUES (1, 'ver_8db4913d40d8369549dd37d037374659', '# A parent whose child has used each shared resource, and waits for a person.
class Door { id string }
tracker chores
lease gate { key Door  slots 1  ttl 36500d }
counter visits { key Door  cap 10  reset monthly  timezone "UTC" }
ledger diary { entry Door  partition by id  retain 36500d }
workflow Errand {
  output result string
  rule go when started => {
    then choice <- invoke Runner { door { id "north" } }
    complete result choice.id
  }
}
workflow Runner(door: Door) -> Door {
  class Step { n int }
  agent scout { provider fixture  profile "no-repo"  capacity 1 }
  rule begin when started => { record Step { n 0 } }
  # Enough events for a snapshot.
  rule walk when Step as s where s.n < 300 => { done s -> record Step { n s.n + 1 } }
  rule prepare when Door as d => {
    file issue into chores { title "Oil the hinge" } as filed
    append Door { id d.id } to diary as noted
    consume visits for d.id amount 6 as spent
    after spent ok { record Step { n 1000 } }
    after spent over { record Step { n 2000 } }
    acquire gate for d.id until ttl as slot
    after slot contended { record Step { n 3000 } }
    after slot held {
      then look <- tell scout "Look."
      askHuman as way choices ["left", "right"] "Which way?"
    }
  }
  rule hear when human answered way as a => { complete result { id "{{ a.choice }}" } }
}
', '{"ir_version":1,"workflow":"Errand","service":false,"classes":{"Door":{"fields":[{"name":"id","type":"string"}]},"tracker.issue.closed":{"fields":[{"name":"id","type":"string"},{"name":"queue","type":"string"},{"name":"title","type":"string"},{"name":"closed_at","type":"string"}]},"tracker.issue.ready":{"fields":[{"name":"id","type":"string"},{"name":"queue","type":"string"},{"name":"title","type":"string"},{"name":"body","type":"string"},{"name":"status","type":"string"},{"name":"labels","type":{"array":"string"}},{"name":"metadata","type":"json"},{"name":"assigned_to","type":{"union":["string","null"]}},{"name":"releases","type":"int"}]}},"enums":{},"agents":{},"inputs":[],"outputs":[{"name":"result","type":"string"}],"failures":[],"rules":[{"name":"go","patterns":[],"guards":[],"body":[{"request":{"site":0,"binding":"__then_choice","kind":"workflow.invoke","target":{"named":"Runner"},"input":{"constant":{"input":{"door":{"id":"north"}}}},"output":"json","family":{"prefix":"workflow.invoke","success":"succeeded"},"due":null,"timeout_seconds":null,"requires":[]}},{"await":{"block":1,"trigger":{"outcome":{"sites":[0],"predicate":"succeeds"}},"body":[{"terminal":{"ending":"complete","name":"result","payload":{"field":[{"field":[{"outcome":1},"value"]},"id"]}}}]}}],"lines":["line 12","line 13"]}],"assertions":[],"resources":{"watched_trackers":[],"leases":{"gate":{"shared":false,"slots":1,"ttl_seconds":3153600000}},"counters":{"visits":{"shared":false,"cap":10,"reset":"monthly","timezone":"UTC"}},"ledgers":{"diary":{"shared":false,"partition_by":"id","retain_seconds":3153600000}},"signals":[],"sources":{},"channels":{},"file_stores":{},"bound_capabilities":[],"grants":[]},"children":{"Runner":{"ir_version":1,"workflow":"Runner","service":false,"classes":{"Door":{"fields":[{"name":"id","type":"string"}]},"Step":{"fields":[{"name":"n","type":"int"}]},"human.answer.received":{"fields":[{"name":"choice","type":"string"},{"name":"text","type":"string"},{"name":"answered_by","type":"string"},{"name":"prompt","type":"string"},{"name":"inbox_item_id","type":"string"},{"name":"effect_id","type":"string"}]},"tracker.issue.closed":{"fields":[{"name":"id","type":"string"},{"name":"queue","type":"string"},{"name":"title","type":"string"},{"name":"closed_at","type":"string"}]},"tracker.issue.ready":{"fields":[{"name":"id","type":"string"},{"name":"queue","type":"string"},{"name":"title","type":"string"},{"name":"body","type":"string"},{"name":"status","type":"string"},{"name":"labels","type":{"array":"string"}},{"name":"metadata","type":"json"},{"name":"assigned_to","type":{"union":["string","null"]}},{"name":"releases","type":"int"}]}},"enums":{},"agents":{"scout":{"provider":"fixture","profile":"no-repo","capacity":1,"options":{},"capabilities":[],"skills":[],"requires":[],"tools":[]}},"inputs":[{"name":"door","type":{"class":"Door"}}],"outputs":[{"name":"result","type":{"class":"Door"}}],"failures":[],"rules":[{"name":"begin","patterns":[],"guards":[],"body":[{"record":{"class":"Step","fields":[["n",{"constant":0}]]}}],"lines":["line 21"]},{"name":"walk","patterns":[{"fact":"Step","binding":"s"}],"guards":[{"compare":["less",{"field":[{"fact":0},"n"]},{"constant":300}]}],"body":[{"consume":0},{"record":{"class":"Step","fields":[["n",{"arithmetic":["add",{"field":[{"fact":0},"n"]},{"constant":1}]}]]}}],"lines":["line 23","line 23"]},{"name":"prepare","patterns":[{"fact":"Door","binding":"d"}],"guards":[],"body":[{"request":{"site":0,"binding":"filed","kind":"tracker.file","target":{"named":"chores"},"input":{"constant":{"title":"Oil the hinge"}},"output":"json","family":{"prefix":"tracker.file","success":"completed"},"due":null,"timeout_seconds":null,"requires":[]}},{"request":{"site":1,"binding":"noted","kind":"ledger.append","target":{"named":"diary"},"input":{"object":[["entry",{"fit":[{"object":[["id",{"field":[{"fact":0},"id"]}]]},{"class":"Door"}]}]]},"output":"json","family":{"prefix":"ledger.append","success":"completed"},"due":null,"timeout_seconds":null,"requires":[]}},{"request":{"site":2,"binding":"spent","kind":"counter.consume","target":{"named":"visits"},"input":{"object":[["key",{"field":[{"fact":0},"id"]}],["amount",{"fit":[{"constant":6},"int"]}]]},"output":"json","family":{"prefix":"counter.consume","success":"completed"},"due":null,"timeout_seconds":null,"requires":[]}},{"await":{"block":1,"trigger":{"outcome":{"sites":[2],"predicate":"succeeds"}},"body":[{"branch":[{"guard":{"compare":["equal",{"field":[{"field":[{"outcome":1},"value"]},"variant"]},{"constant":"Ok"}]},"body":[{"record":{"class":"Step","fields":[["n",{"constant":1000}]]}}]}]}]}},{"await":{"block":2,"trigger":{"outcome":{"sites":[2],"predicate":"succeeds"}},"body":[{"branch":[{"guard":{"compare":["equal",{"field":[{"field":[{"outcome":2},"value"]},"variant"]},{"constant":"Over"}]},"body":[{"record":{"class":"Step","fields":[["n",{"constant":2000}]]}}]}]}]}},{"request":{"site":3,"binding":"slot","kind":"lease.acquire","target":{"named":"gate"},"input":{"object":[["key",{"field":[{"fact":0},"id"]}]]},"output":"json","family":{"prefix":"lease.acquire","success":"completed"},"due":null,"timeout_seconds":null,"requires":[]}},{"await":{"block":3,"trigger":{"outcome":{"sites":[3],"predicate":"succeeds"}},"body":[{"branch":[{"guard":{"compare":["equal",{"field":[{"field":[{"outcome":3},"value"]},"variant"]},{"constant":"Contended"}]},"body":[{"record":{"class":"Step","fields":[["n",{"constant":3000}]]}}]}]}]}},{"await":{"block":4,"trigger":{"outcome":{"sites":[3],"predicate":"succeeds"}},"body":[{"branch":[{"guard":{"compare":["equal",{"field":[{"field":[{"outcome":4},"value"]},"variant"]},{"constant":"Held"}]},"body":[{"request":{"site":4,"binding":"__then_look","kind":"agent.tell","target":{"agent":{"constant":"scout"}},"input":{"constant":{"prompt":"Look."}},"output":"null","family":{"prefix":"agent.turn","success":"completed"},"due":null,"timeout_seconds":null,"requires":[]}},{"await":{"block":5,"trigger":{"outcome":{"sites":[4],"predicate":"succeeds"}},"body":[{"request":{"site":5,"binding":null,"kind":"human.ask","target":"none","input":{"constant":{"choices":["left","right"],"prompt":"Which way?"}},"output":"json","family":{"prefix":"human.ask","success":"completed"},"due":null,"timeout_seconds":null,"requires":[]}},{"request":{"site":6,"binding":"way","kind":"human.answer","target":"none","input":{"constant":{"choices":["left","right"],"prompt":"Which way?"}},"output":"json","family":{"prefix":"human.answer","success":"completed"},"due":null,"timeout_seconds":null,"requires":[],"internal":true}}]}}]}]}]}}],"lines":["line 26","line 27","line 28","line 29","line 30","line 31","line 32","line 34","line 35","line 35"]},{"name":"hear","patterns":[{"fact":"human.answer.received","binding":"a"}],"guards":[],"body":[{"terminal":{"ending":"complete","name":"result","payload":{"object":[["id",{"template":[{"field":[{"fact":0},"choice"]}]}]]}}}],"lines":["line 39"]}],"assertions":[],"resources":{"watched_trackers":[],"leases":{"gate":{"shared":false,"slots":1,"ttl_seconds":3153600000}},"counters":{"visits":{"shared":false,"cap":10,"reset":"monthly","timezone":"UTC"}},"ledgers":{"diary":{"shared":false,"partition_by":"id","retain_seconds":3153600000}},"signals":[],"sources":{},"channels":{},"file_stores":{},"bound_capabilities":[],"grants":[]}}}}');
INSERT INTO golden_errand.programs VALUES (2, 'ver_572c62e097a522f977a70f4c1378e7aa', '# A parent whose child has used each shared resource, and waits for a person.
class Door { id string }
tracker chores
lease gate { key Door  slots 1  ttl 36500d }
counter visits { key Door  cap 10  reset monthly  timezone "UTC" }
ledger diary { entry Door  partition by id  retain 36500d }
workflow Errand {
  output result string
  rule go when started => {
    then choice <- invoke Runner { door { id "north" } }
    complete result choice.id
  }
}
workflow Runner(door: Door) -> Door {
  class Step { n int }
  agent scout { provider fixture  profile "no-repo"  capacity 1 }
  rule begin when started => { record Step { n 0 } }
  # Enough events for a snapshot.
  rule walk when Step as s where s.n < 300 => { done s -> record Step { n s.n + 1 } }
  rule prepare when Door as d => {
    file issue into chores { title "Oil the hinge" } as filed
    append Door { id d.id } to diary as noted
    consume visits for d.id amount 6 as spent
    after spent ok { record Step { n 1000 } }
    after spent over { record Step { n 2000 } }
    acquire gate for d.id until ttl as slot
    after slot contended { record Step { n 3000 } }
    after slot held {
      then look <- tell scout "Look."
      askHuman as way choices ["left", "right"] "Which way?"
    }
  }
  rule hear when human answered way as a => { complete result { id "{{ a.choice }}" } }
}
', '{"ir_version":1,"workflow":"Runner","service":false,"classes":{"Door":{"fields":[{"name":"id","type":"string"}]},"Step":{"fields":[{"name":"n","type":"int"}]},"human.answer.received":{"fields":[{"name":"choice","type":"string"},{"name":"text","type":"string"},{"name":"answered_by","type":"string"},{"name":"prompt","type":"string"},{"name":"inbox_item_id","type":"string"},{"name":"effect_id","type":"string"}]},"tracker.issue.closed":{"fields":[{"name":"id","type":"string"},{"name":"queue","type":"string"},{"name":"title","type":"string"},{"name":"closed_at","type":"string"}]},"tracker.issue.ready":{"fields":[{"name":"id","type":"string"},{"name":"queue","type":"string"},{"name":"title","type":"string"},{"name":"body","type":"string"},{"name":"status","type":"string"},{"name":"labels","type":{"array":"string"}},{"name":"metadata","type":"json"},{"name":"assigned_to","type":{"union":["string","null"]}},{"name":"releases","type":"int"}]}},"enums":{},"agents":{"scout":{"provider":"fixture","profile":"no-repo","capacity":1,"options":{},"capabilities":[],"skills":[],"requires":[],"tools":[]}},"inputs":[{"name":"door","type":{"class":"Door"}}],"outputs":[{"name":"result","type":{"class":"Door"}}],"failures":[],"rules":[{"name":"begin","patterns":[],"guards":[],"body":[{"record":{"class":"Step","fields":[["n",{"constant":0}]]}}],"lines":["line 21"]},{"name":"walk","patterns":[{"fact":"Step","binding":"s"}],"guards":[{"compare":["less",{"field":[{"fact":0},"n"]},{"constant":300}]}],"body":[{"consume":0},{"record":{"class":"Step","fields":[["n",{"arithmetic":["add",{"field":[{"fact":0},"n"]},{"constant":1}]}]]}}],"lines":["line 23","line 23"]},{"name":"prepare","patterns":[{"fact":"Door","binding":"d"}],"guards":[],"body":[{"request":{"site":0,"binding":"filed","kind":"tracker.file","target":{"named":"chores"},"input":{"constant":{"title":"Oil the hinge"}},"output":"json","family":{"prefix":"tracker.file","success":"completed"},"due":null,"timeout_seconds":null,"requires":[]}},{"request":{"site":1,"binding":"noted","kind":"ledger.append","target":{"named":"diary"},"input":{"object":[["entry",{"fit":[{"object":[["id",{"field":[{"fact":0},"id"]}]]},{"class":"Door"}]}]]},"output":"json","family":{"prefix":"ledger.append","success":"completed"},"due":null,"timeout_seconds":null,"requires":[]}},{"request":{"site":2,"binding":"spent","kind":"counter.consume","target":{"named":"visits"},"input":{"object":[["key",{"field":[{"fact":0},"id"]}],["amount",{"fit":[{"constant":6},"int"]}]]},"output":"json","family":{"prefix":"counter.consume","success":"completed"},"due":null,"timeout_seconds":null,"requires":[]}},{"await":{"block":1,"trigger":{"outcome":{"sites":[2],"predicate":"succeeds"}},"body":[{"branch":[{"guard":{"compare":["equal",{"field":[{"field":[{"outcome":1},"value"]},"variant"]},{"constant":"Ok"}]},"body":[{"record":{"class":"Step","fields":[["n",{"constant":1000}]]}}]}]}]}},{"await":{"block":2,"trigger":{"outcome":{"sites":[2],"predicate":"succeeds"}},"body":[{"branch":[{"guard":{"compare":["equal",{"field":[{"field":[{"outcome":2},"value"]},"variant"]},{"constant":"Over"}]},"body":[{"record":{"class":"Step","fields":[["n",{"constant":2000}]]}}]}]}]}},{"request":{"site":3,"binding":"slot","kind":"lease.acquire","target":{"named":"gate"},"input":{"object":[["key",{"field":[{"fact":0},"id"]}]]},"output":"json","family":{"prefix":"lease.acquire","success":"completed"},"due":null,"timeout_seconds":null,"requires":[]}},{"await":{"block":3,"trigger":{"outcome":{"sites":[3],"predicate":"succeeds"}},"body":[{"branch":[{"guard":{"compare":["equal",{"field":[{"field":[{"outcome":3},"value"]},"variant"]},{"constant":"Contended"}]},"body":[{"record":{"class":"Step","fields":[["n",{"constant":3000}]]}}]}]}]}},{"await":{"block":4,"trigger":{"outcome":{"sites":[3],"predicate":"succeeds"}},"body":[{"branch":[{"guard":{"compare":["equal",{"field":[{"field":[{"outcome":4},"value"]},"variant"]},{"constant":"Held"}]},"body":[{"request":{"site":4,"binding":"__then_look","kind":"agent.tell","target":{"agent":{"constant":"scout"}},"input":{"constant":{"prompt":"Look."}},"output":"null","family":{"prefix":"agent.turn","success":"completed"},"due":null,"timeout_seconds":null,"requires":[]}},{"await":{"block":5,"trigger":{"outcome":{"sites":[4],"predicate":"succeeds"}},"body":[{"request":{"site":5,"binding":null,"kind":"human.ask","target":"none","input":{"constant":{"choices":["left","right"],"prompt":"Which way?"}},"output":"json","family":{"prefix":"human.ask","success":"completed"},"due":null,"timeout_seconds":null,"requires":[]}},{"request":{"site":6,"binding":"way","kind":"human.answer","target":"none","input":{"constant":{"choices":["left","right"],"prompt":"Which way?"}},"output":"json","family":{"prefix":"human.answer","success":"completed"},"due":null,"timeout_seconds":null,"requires":[],"internal":true}}]}}]}]}]}}],"lines":["line 26","line 27","line 28","line 29","line 30","line 31","line 32","line 34","line 35","line 35"]},{"name":"hear","patterns":[{"fact":"human.answer.received","binding":"a"}],"guards":[],"body":[{"terminal":{"ending":"complete","name":"result","payload":{"object":[["id",{"template":[{"field":[{"fact":0},"choice"]}]}]]}}}],"lines":["line 39"]}],"assertions":[],"resources":{"watched_trackers":[],"leases":{"gate":{"shared":false,"slots":1,"ttl_seconds":3153600000}},"counters":{"visits":{"shared":false,"cap":10,"reset":"monthly","timezone":"UTC"}},"ledgers":{"diary":{"shared":false,"partition_by":"id","retain_seconds":3153600000}},"signals":[],"sources":{},"channels":{},"file_stores":{},"bound_capabilities":[],"grants":[]}}');
INSERT INTO golden_errand.receipts VALUES ('eff_25117f8d84cc05179ddfb6852ef6e0de', '{"Ok":{"number":1,"queue":"chores","title":"Oil the hinge","body":"","labels":[],"metadata":{},"assigned_to":null,"status":"open","claim":null,"releases":0,"summary":null,"closed_at":null,"blocked_by":[]}}');
INSERT INTO golden_errand.receipts VALUES ('eff_3787b0fd95189d5eff96a5649c4aa651', '1');
INSERT INTO golden_errand.receipts VALUES ('eff_6a44ec9f641b24e6d12fc7aa6b097d06', '{"spent":true,"remaining":4,"period":"2027-01"}');
INSERT INTO golden_errand.receipts VALUES ('eff_2cbbc0d9a799c1888b95e174382a7759', 'true');
INSERT INTO golden_errand.snapshots VALUES ('ins_6b3d343bcf6fdd6da9ebbcdd94b00d3e', 'kernel', 305, '7b454d7654cb914568c288b03550aec0478d5b8f8270e4922476f97fbdfdb2bd', '{"snapshot_version":1,"timeline":{"instance":"ins_6b3d343bcf6fdd6da9ebbcdd94b00d3e","generation":0,"version":"ver_572c62e097a522f977a70f4c1378e7aa","epoch":0},"status":"running","terminal":null,"last_fact":302,"last_firing":302,"facts":[{"id":1,"name":"Door","value":{"id":"north"}},{"id":302,"name":"Step","value":{"n":300}}],"admitted":{},"fired":[{"rule":"begin","facts":[]},{"rule":"prepare","facts":[1]}],"firings":[{"id":302,"rule":"prepare","facts":[{"id":1,"name":"Door","value":{"id":"north"}}],"armed":[1,2,3,4],"observed":[]}],"effects":[{"request":{"id":1,"site":0,"key":"eff_25117f8d84cc05179ddfb6852ef6e0de","kind":"tracker.file","target":"chores","input":{"title":"Oil the hinge"}},"firing":302,"rule":"prepare","status":"queued","attempts":0,"reported":false},{"request":{"id":2,"site":1,"key":"eff_3787b0fd95189d5eff96a5649c4aa651","kind":"ledger.append","target":"diary","input":{"entry":{"id":"north"}}},"firing":302,"rule":"prepare","status":"queued","attempts":0,"reported":false},{"request":{"id":3,"site":2,"key":"eff_6a44ec9f641b24e6d12fc7aa6b097d06","kind":"counter.consume","target":"visits","input":{"amount":6,"key":"north"}},"firing":302,"rule":"prepare","status":"queued","attempts":0,"reported":false},{"request":{"id":4,"site":3,"key":"eff_2cbbc0d9a799c1888b95e174382a7759","kind":"lease.acquire","target":"gate","input":{"key":"north"}},"firing":302,"rule":"prepare","status":"queued","attempts":0,"reported":false}]}');
INSERT INTO golden_errand.snapshots VALUES ('ins_6b3d343bcf6fdd6da9ebbcdd94b00d3e', 'lifecycle', 305, '42eb216170314bb8ae1079cfa20030d50af3c3b56252bb65ec9e3be26da515df', '{"id":"ins_6b3d343bcf6fdd6da9ebbcdd94b00d3e","timeline":{"versions":[],"effects":{"1":{"effect_id":"eff_25117f8d84cc05179ddfb6852ef6e0de","kind":"tracker.file","target":"chores","status":"queued","input":{"title":"Oil the hinge"},"created_by_rule":"prepare","revision_epoch":0,"cancel_requested":false,"policy_block":null,"due_at":null,"deadline_at":null,"internal":false,"site":0,"queued_at":1799076218185,"retries":0,"has_notice":false,"worker":null,"current_run":null},"2":{"effect_id":"eff_3787b0fd95189d5eff96a5649c4aa651","kind":"ledger.append","target":"diary","status":"queued","input":{"entry":{"id":"north"}},"created_by_rule":"prepare","revision_epoch":0,"cancel_requested":false,"policy_block":null,"due_at":null,"deadline_at":null,"internal":false,"site":1,"queued_at":1799076218185,"retries":0,"has_notice":false,"worker":null,"current_run":null},"3":{"effect_id":"eff_6a44ec9f641b24e6d12fc7aa6b097d06","kind":"counter.consume","target":"visits","status":"queued","input":{"amount":6,"key":"north"},"created_by_rule":"prepare","revision_epoch":0,"cancel_requested":false,"policy_block":null,"due_at":null,"deadline_at":null,"internal":false,"site":2,"queued_at":1799076218185,"retries":0,"has_notice":false,"worker":null,"current_run":null},"4":{"effect_id":"eff_2cbbc0d9a799c1888b95e174382a7759","kind":"lease.acquire","target":"gate","status":"queued","input":{"key":"north"},"created_by_rule":"prepare","revision_epoch":0,"cancel_requested":false,"policy_block":null,"due_at":null,"deadline_at":null,"internal":false,"site":3,"queued_at":1799076218185,"retries":0,"has_notice":false,"worker":null,"current_run":null}},"left_out":{},"running":0,"admitted":{},"streams":{},"revised_at":[],"firings":{"302":{"epoch":0,"effects":{"0":1,"1":2,"2":3,"3":4}}},"last_discard":null,"last_outcome":null},"status":"running","input":{"door":{"id":"north"}},"terminal":null,"failure":null,"runs":[],"movements":0,"created_at":1799076218184,"ended_at":null,"dropped_children":[],"diagnostics":[],"diagnostics_left_out":0}');
INSERT INTO golden_errand.whip_version VALUES (2);
SELECT pg_catalog.setval('golden_errand.counters_rowid_seq', 1, true);
SELECT pg_catalog.setval('golden_errand.file_originals_number_seq', 1, false);
SELECT pg_catalog.setval('golden_errand.holds_rowid_seq', 1, true);
SELECT pg_catalog.setval('golden_errand.instances_number_seq', 2, true);
ALTER TABLE ONLY golden_errand.counters
    ADD CONSTRAINT counters_pkey PRIMARY KEY (rowid);
ALTER TABLE ONLY golden_errand.dependencies
    ADD CONSTRAINT dependencies_pkey PRIMARY KEY (dependent, depends_on);
ALTER TABLE ONLY golden_errand.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (instance, sequence);
ALTER TABLE ONLY golden_errand.file_contents
    ADD CONSTRAINT file_contents_pkey PRIMARY KEY (sha256);
ALTER TABLE ONLY golden_errand.file_manifests
    ADD CONSTRAINT file_manifests_pkey PRIMARY KEY (instance, sequence);
ALTER TABLE ONLY golden_errand.file_originals
    ADD CONSTRAINT file_originals_pkey PRIMARY KEY (instance, number);
ALTER TABLE ONLY golden_errand.file_restores
    ADD CONSTRAINT file_restores_pkey PRIMARY KEY (instance);
ALTER TABLE ONLY golden_errand.holds
    ADD CONSTRAINT holds_pkey PRIMARY KEY (rowid);
ALTER TABLE ONLY golden_errand.inbox
    ADD CONSTRAINT inbox_key_key UNIQUE (key);
ALTER TABLE ONLY golden_errand.inbox
    ADD CONSTRAINT inbox_pkey PRIMARY KEY (number);
ALTER TABLE ONLY golden_errand.instances
    ADD CONSTRAINT instances_id_key UNIQUE (id);
ALTER TABLE ONLY golden_errand.instances
    ADD CONSTRAINT instances_pkey PRIMARY KEY (number);
ALTER TABLE ONLY golden_errand.issues
    ADD CONSTRAINT issues_pkey PRIMARY KEY (number);
ALTER TABLE ONLY golden_errand.last_recovery
    ADD CONSTRAINT last_recovery_pkey PRIMARY KEY (is_only_row);
ALTER TABLE ONLY golden_errand.ledger_entries
    ADD CONSTRAINT ledger_entries_pkey PRIMARY KEY (owner, resource, seq);
ALTER TABLE ONLY golden_errand.metadata
    ADD CONSTRAINT metadata_pkey PRIMARY KEY (key);
ALTER TABLE ONLY golden_errand.programs
    ADD CONSTRAINT programs_pkey PRIMARY KEY (instance, version);
ALTER TABLE ONLY golden_errand.receipts
    ADD CONSTRAINT receipts_pkey PRIMARY KEY (key);
ALTER TABLE ONLY golden_errand.snapshots
    ADD CONSTRAINT snapshots_pkey PRIMARY KEY (instance, part);
ALTER TABLE ONLY golden_errand.whip_version
    ADD CONSTRAINT whip_version_pkey PRIMARY KEY (version);
ALTER TABLE ONLY golden_errand.workers
    ADD CONSTRAINT workers_pkey PRIMARY KEY (name);
CREATE INDEX counters_by_key ON golden_errand.counters USING hash (key);
CREATE INDEX holds_by_holder ON golden_errand.holds USING hash (holder);
CREATE INDEX holds_by_key ON golden_errand.holds USING hash (key);
CREATE INDEX instances_by_due_at ON golden_errand.instances USING btree (due_at) WHERE (due_at IS NOT NULL);
CREATE INDEX issues_by_holder ON golden_errand.issues USING hash (holder);
CREATE INDEX issues_by_queue ON golden_errand.issues USING hash (queue);
CREATE INDEX ledger_entries_by_expiry ON golden_errand.ledger_entries USING btree (owner, resource, expires_at);
