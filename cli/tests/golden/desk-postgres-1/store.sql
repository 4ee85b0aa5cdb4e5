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
CREATE SCHEMA whip;
CREATE FUNCTION whip.now_ms() RETURNS bigint
    LANGUAGE sql STABLE
    AS $$SELECT CAST(floor(extract(epoch FROM statement_timestamp()) * 1000) AS BIGINT)$$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE whip.counters (
    owner text NOT NULL COLLATE pg_catalog."C",
    resource text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    period text NOT NULL COLLATE pg_catalog."C",
    used bigint NOT NULL,
    cap bigint NOT NULL,
    rowid bigint NOT NULL
);
ALTER TABLE whip.counters ALTER COLUMN rowid ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME whip.counters_rowid_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE whip.dependencies (
    dependent bigint NOT NULL,
    depends_on bigint NOT NULL
);
CREATE TABLE whip.events (
    instance bigint NOT NULL,
    sequence bigint NOT NULL,
    occurred_at bigint NOT NULL,
    event_version bigint NOT NULL,
    mark bigint NOT NULL,
    event text NOT NULL
);
CREATE TABLE whip.file_contents (
    sha256 text NOT NULL COLLATE pg_catalog."C",
    content bytea NOT NULL
);
CREATE TABLE whip.file_manifests (
    instance text NOT NULL COLLATE pg_catalog."C",
    sequence bigint NOT NULL,
    files text NOT NULL
);
CREATE TABLE whip.file_originals (
    number bigint NOT NULL,
    instance text NOT NULL COLLATE pg_catalog."C",
    root text NOT NULL,
    path text NOT NULL,
    sha256 text
);
ALTER TABLE whip.file_originals ALTER COLUMN number ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME whip.file_originals_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE whip.file_restores (
    instance text NOT NULL COLLATE pg_catalog."C",
    sequence bigint NOT NULL
);
CREATE TABLE whip.holds (
    owner text NOT NULL COLLATE pg_catalog."C",
    resource text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    holder text NOT NULL,
    acquired_at bigint NOT NULL,
    expires_at bigint NOT NULL,
    rowid bigint NOT NULL
);
ALTER TABLE whip.holds ALTER COLUMN rowid ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME whip.holds_rowid_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE whip.inbox (
    number bigint NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C",
    question text NOT NULL
);
CREATE TABLE whip.instances (
    number bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    sequence bigint NOT NULL,
    due_at bigint,
    worker text,
    parent bigint,
    stirs bigint DEFAULT 0 NOT NULL
)
WITH (fillfactor='70');
ALTER TABLE whip.instances ALTER COLUMN number ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME whip.instances_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE whip.issues (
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
CREATE TABLE whip.ledger_entries (
    owner text NOT NULL COLLATE pg_catalog."C",
    resource text NOT NULL COLLATE pg_catalog."C",
    seq bigint NOT NULL,
    partition_key text NOT NULL,
    entry text NOT NULL,
    appended_by text NOT NULL,
    appended_at bigint NOT NULL,
    expires_at bigint NOT NULL
);
CREATE TABLE whip.programs (
    instance bigint NOT NULL,
    version text NOT NULL COLLATE pg_catalog."C",
    source text NOT NULL,
    ir text NOT NULL
);
CREATE TABLE whip.receipts (
    key text NOT NULL COLLATE pg_catalog."C",
    result text NOT NULL
);
CREATE TABLE whip.snapshots (
    instance text NOT NULL COLLATE pg_catalog."C",
    part text NOT NULL COLLATE pg_catalog."C",
    sequence bigint NOT NULL,
    checksum text NOT NULL,
    state text NOT NULL
);
CREATE TABLE whip.whip_version (
    version bigint NOT NULL
);
CREATE TABLE whip.workers (
    name text NOT NULL COLLATE pg_catalog."C",
    renewed_at bigint NOT NULL,
    length bigint NOT NULL
);
INSERT INTO whip.counters OVERRIDING SYSTEM VALUE VALUES ('Desk', 'pages', 'first', '2027-01', 1, 100, 1);
INSERT INTO whip.events VALUES (1, 1, 1798897689700, 1, -5929405268794515125, '{"created":{"instance":"ins_cf21f615cde3499f88ccf7b5626c340a","version":"ver_f50eb116775b6ceded02dc21f300de77"}}');
INSERT INTO whip.events VALUES (1, 2, 1798897689700, 1, -5929405268794515125, '{"started":{"input":{}}}');
INSERT INTO whip.events VALUES (1, 3, 1798897689865, 1, -8625531707105924194, '{"derived":{"fact":{"id":1,"name":"feed.line","value":{"text":"one"}},"origin":{"admitted":"source:feed:line:0"}}}');
INSERT INTO whip.events VALUES (1, 4, 1798897689865, 1, -8625531707105924194, '{"derived":{"fact":{"id":2,"name":"message.door","value":{"attachments":[],"channel":"door","correlation":"","interaction":"","markdown":"","message_id":"msg_eafc19d2c58fbe8799a139d1b37eefc4","provider":"std.messaging.local","raw_ref":"","received_at":"2027-01-02T13:48:09.865Z","sender":"","sender_claims":"","text":"first","thread_id":""}},"origin":{"admitted":"message:door:1"}}}');
INSERT INTO whip.events VALUES (1, 5, 1798897689925, 1, -7804733970718290929, '{"committed":{"block":{"firing":1,"rule":"copy","facts":[1],"id":0},"requested":[{"id":1,"site":0,"key":"eff_cc41ee08d8bfbb09275541e30bf85441","kind":"file.write","target":"shelf","input":{"body":"one;","format":"text","mode":"append","path":"copy.txt"}}],"armed":[1]}}');
INSERT INTO whip.events VALUES (1, 6, 1798897689925, 1, -7804733970718290929, '{"committed":{"block":{"firing":2,"rule":"knock","facts":[2],"id":0},"requested":[{"id":2,"site":0,"key":"eff_4ba2d2939db2db47c223610dfadeb364","kind":"counter.consume","target":"pages","input":{"amount":1,"key":"first"}}],"armed":[1,2]}}');
INSERT INTO whip.events VALUES (1, 7, 1798897689925, 1, -7804733970718290929, '{"committed":{"block":{"firing":3,"rule":"go","facts":[],"id":0},"requested":[{"id":3,"site":0,"key":"eff_6505fa56ed904e8a37e81241c5518755","kind":"workflow.invoke","target":"Clerk","input":{"input":{}}}],"armed":[1]}}');
INSERT INTO whip.events VALUES (1, 8, 1798897689988, 1, -8971637678726202738, '{"run_started":{"effect":2,"attempt":1,"provider":"coordination","worker":"wrk_3d1da634f91848a299540df3b712d077"}}');
INSERT INTO whip.events VALUES (1, 9, 1798897689988, 1, -8971637678726202738, '{"settled":{"effect":2,"attempt":1,"outcome":{"status":"completed","summary":"Ok: pages for first has 99 left","value":{"counter":"pages","key":"first","period":"2027-01","remaining":99,"variant":"Ok"}}}}');
INSERT INTO whip.events VALUES (1, 10, 1798897689988, 1, -8971637678726202738, '{"derived":{"fact":{"id":3,"name":"counter.consume.completed","value":{"effect_id":"eff_4ba2d2939db2db47c223610dfadeb364","run_id":"eff_4ba2d2939db2db47c223610dfadeb364.1","status":"completed","summary":"Ok: pages for first has 99 left","value":{"counter":"pages","key":"first","period":"2027-01","remaining":99,"variant":"Ok"}}},"origin":{"outcome":2}}}');
INSERT INTO whip.events VALUES (2, 1, 1798897689992, 1, -7631359094502056464, '{"created":{"instance":"ins_d41d2efa41dedab17ec5fc80eb1393f0","version":"ver_2ece387b0311bf663e86ff3f38e8da5e"}}');
INSERT INTO whip.events VALUES (2, 2, 1798897689992, 1, -7631359094502056464, '{"started":{"input":{}}}');
INSERT INTO whip.events VALUES (2, 3, 1798897689993, 1, -8767874294563674727, '{"committed":{"block":{"firing":1,"rule":"go","facts":[],"id":0},"requested":[{"id":1,"site":0,"key":"eff_0cd3d14adf22f3657dec0bd24b062a34","kind":"human.ask","target":null,"input":{"prompt":"Done?"}},{"id":2,"site":1,"key":"eff_8a5d667c50f48127a3ca8e879bc6da7c","kind":"human.answer","target":null,"input":{"prompt":"Done?"}}],"armed":[1]}}');
INSERT INTO whip.events VALUES (2, 4, 1798897689995, 1, -7988598269953590777, '{"run_started":{"effect":1,"attempt":1,"provider":"inbox","worker":"wrk_3d1da634f91848a299540df3b712d077"}}');
INSERT INTO whip.events VALUES (2, 5, 1798897689995, 1, -7988598269953590777, '{"settled":{"effect":1,"attempt":1,"outcome":{"status":"completed","summary":"posted Q-1","value":{"inbox_item_id":"Q-1"}}}}');
INSERT INTO whip.events VALUES (2, 6, 1798897689995, 1, -7988598269953590777, '{"derived":{"fact":{"id":1,"name":"human.ask.completed","value":{"effect_id":"eff_0cd3d14adf22f3657dec0bd24b062a34","run_id":"eff_0cd3d14adf22f3657dec0bd24b062a34.1","status":"completed","summary":"posted Q-1","value":{"inbox_item_id":"Q-1"}}},"origin":{"outcome":1}}}');
INSERT INTO whip.events VALUES (1, 11, 1798897689997, 1, -4978139722117850450, '{"run_started":{"effect":1,"attempt":1,"provider":"files","worker":"wrk_3d1da634f91848a299540df3b712d077"}}');
INSERT INTO whip.events VALUES (1, 12, 1798897690004, 1, -8303510245508088337, '{"settled":{"effect":1,"attempt":1,"outcome":{"status":"completed","summary":"wrote copy.txt","value":{"bytes":4,"content_hash":"42d6be11134fe564b2e2fdccfeb43979","format":"text","mode":"append","path":"copy.txt","store":"shelf"}}}}');
INSERT INTO whip.events VALUES (1, 13, 1798897690004, 1, -8303510245508088337, '{"derived":{"fact":{"id":4,"name":"file.write.completed","value":{"effect_id":"eff_cc41ee08d8bfbb09275541e30bf85441","run_id":"eff_cc41ee08d8bfbb09275541e30bf85441.1","status":"completed","summary":"wrote copy.txt","value":{"bytes":4,"content_hash":"42d6be11134fe564b2e2fdccfeb43979","format":"text","mode":"append","path":"copy.txt","store":"shelf"}}},"origin":{"outcome":1}}}');
INSERT INTO whip.events VALUES (1, 14, 1798897690087, 1, -9031697801567637343, '{"committed":{"block":{"firing":2,"rule":"knock","facts":[2],"id":1}}}');
INSERT INTO whip.events VALUES (1, 15, 1798897690087, 1, -9031697801567637343, '{"committed":{"block":{"firing":2,"rule":"knock","facts":[2],"id":2}}}');
INSERT INTO whip.events VALUES (1, 16, 1798897690167, 1, -5686342358910641304, '{"checkpointed":{"cut":"one"}}');
INSERT INTO whip.events VALUES (1, 17, 1798897690236, 1, -8762277062168870350, '{"checkpointed":{"cut":"auto-before-one"}}');
INSERT INTO whip.events VALUES (1, 18, 1798897690236, 1, -8762277062168870350, '{"restored":{"cut":"one","generation":1,"keys":[[3,"eff_e71a7c639d568036df4e8315ecc0e1d8"]]}}');
INSERT INTO whip.events VALUES (2, 7, 1798897690245, 1, -5662892841997412025, '"cancelled"');
INSERT INTO whip.events VALUES (1, 19, 1798897690307, 1, -5225634418224846463, '{"checkpointed":{"cut":"auto-before-one"}}');
INSERT INTO whip.events VALUES (1, 20, 1798897690307, 1, -5225634418224846463, '{"restored":{"cut":"one","generation":2,"keys":[[3,"eff_f4c854d4e6de867d918204cdd15f766c"]]}}');
INSERT INTO whip.events VALUES (1, 21, 1798897690374, 1, -8521267610639753878, '{"derived":{"fact":{"id":5,"name":"feed.line","value":{"text":"two"}},"origin":{"admitted":"source:feed:line:1"}}}');
INSERT INTO whip.events VALUES (3, 1, 1798897690378, 1, -8712325880046348323, '{"created":{"instance":"ins_a4f8135c66f3156636f435dd2ef7b3d2","version":"ver_2ece387b0311bf663e86ff3f38e8da5e"}}');
INSERT INTO whip.events VALUES (3, 2, 1798897690378, 1, -8712325880046348323, '{"started":{"input":{}}}');
INSERT INTO whip.events VALUES (3, 3, 1798897690379, 1, -8708889335142750309, '{"committed":{"block":{"firing":1,"rule":"go","facts":[],"id":0},"requested":[{"id":1,"site":0,"key":"eff_af1ac8ea32de605ded88054655863ea6","kind":"human.ask","target":null,"input":{"prompt":"Done?"}},{"id":2,"site":1,"key":"eff_d4804fe70f16b60c9c721ea0195c7130","kind":"human.answer","target":null,"input":{"prompt":"Done?"}}],"armed":[1]}}');
INSERT INTO whip.events VALUES (3, 4, 1798897690381, 1, -4692551767220614219, '{"run_started":{"effect":1,"attempt":1,"provider":"inbox","worker":"wrk_b2886c6a40744955b001238f19bd0f61"}}');
INSERT INTO whip.events VALUES (3, 5, 1798897690381, 1, -4692551767220614219, '{"settled":{"effect":1,"attempt":1,"outcome":{"status":"completed","summary":"posted Q-2","value":{"inbox_item_id":"Q-2"}}}}');
INSERT INTO whip.events VALUES (3, 6, 1798897690381, 1, -4692551767220614219, '{"derived":{"fact":{"id":1,"name":"human.ask.completed","value":{"effect_id":"eff_af1ac8ea32de605ded88054655863ea6","run_id":"eff_af1ac8ea32de605ded88054655863ea6.1","status":"completed","summary":"posted Q-2","value":{"inbox_item_id":"Q-2"}}},"origin":{"outcome":1}}}');
INSERT INTO whip.events VALUES (1, 22, 1798897690453, 1, -7002806260544884313, '{"committed":{"block":{"firing":4,"rule":"copy","facts":[5],"id":0},"requested":[{"id":4,"site":0,"key":"eff_910435590416ca47e107c3c77708dd05","kind":"file.write","target":"shelf","input":{"body":"two;","format":"text","mode":"append","path":"copy.txt"}}],"armed":[1]}}');
INSERT INTO whip.events VALUES (1, 23, 1798897690594, 1, -7217108664976775301, '{"run_started":{"effect":4,"attempt":1,"provider":"files","worker":"wrk_c3e3a472cfa44af7ae88d42d90fbe365"}}');
INSERT INTO whip.events VALUES (1, 24, 1798897690612, 1, -5560726108180249789, '{"settled":{"effect":4,"attempt":1,"outcome":{"status":"completed","summary":"wrote copy.txt","value":{"bytes":4,"content_hash":"5b3bd9e7d5efdedc29af51d874194b2e","format":"text","mode":"append","path":"copy.txt","store":"shelf"}}}}');
INSERT INTO whip.events VALUES (1, 25, 1798897690612, 1, -5560726108180249789, '{"derived":{"fact":{"id":6,"name":"file.write.completed","value":{"effect_id":"eff_910435590416ca47e107c3c77708dd05","run_id":"eff_910435590416ca47e107c3c77708dd05.1","status":"completed","summary":"wrote copy.txt","value":{"bytes":4,"content_hash":"5b3bd9e7d5efdedc29af51d874194b2e","format":"text","mode":"append","path":"copy.txt","store":"shelf"}}},"origin":{"outcome":4}}}');
INSERT INTO whip.events VALUES (1, 26, 1798897690737, 1, -7342611091603811142, '"paused"');
INSERT INTO whip.file_contents VALUES ('42d6be11134fe564b2e2fdccfeb43979e3d2e08a29f4bd61a5f2c1b56123b653', '\x6f6e653b');
INSERT INTO whip.file_manifests VALUES ('ins_cf21f615cde3499f88ccf7b5626c340a', 16, '[{"path":"copy.txt","root":"out","sha256":"42d6be11134fe564b2e2fdccfeb43979e3d2e08a29f4bd61a5f2c1b56123b653"}]');
INSERT INTO whip.file_manifests VALUES ('ins_cf21f615cde3499f88ccf7b5626c340a', 17, '[{"path":"copy.txt","root":"out","sha256":"42d6be11134fe564b2e2fdccfeb43979e3d2e08a29f4bd61a5f2c1b56123b653"}]');
INSERT INTO whip.file_manifests VALUES ('ins_cf21f615cde3499f88ccf7b5626c340a', 19, '[{"path":"copy.txt","root":"out","sha256":"42d6be11134fe564b2e2fdccfeb43979e3d2e08a29f4bd61a5f2c1b56123b653"}]');
INSERT INTO whip.file_originals OVERRIDING SYSTEM VALUE VALUES (1, 'ins_cf21f615cde3499f88ccf7b5626c340a', 'out', 'copy.txt', '42d6be11134fe564b2e2fdccfeb43979e3d2e08a29f4bd61a5f2c1b56123b653');
INSERT INTO whip.inbox VALUES (1, 'eff_8a5d667c50f48127a3ca8e879bc6da7c', '{"asked_by":"eff_0cd3d14adf22f3657dec0bd24b062a34","choices":[],"effect":2,"instance":"ins_d41d2efa41dedab17ec5fc80eb1393f0","key":"eff_8a5d667c50f48127a3ca8e879bc6da7c","prompt":"Done?"}');
INSERT INTO whip.inbox VALUES (2, 'eff_d4804fe70f16b60c9c721ea0195c7130', '{"asked_by":"eff_af1ac8ea32de605ded88054655863ea6","choices":[],"effect":2,"instance":"ins_a4f8135c66f3156636f435dd2ef7b3d2","key":"eff_d4804fe70f16b60c9c721ea0195c7130","prompt":"Done?"}');
INSERT INTO whip.instances OVERRIDING SYSTEM VALUE VALUES (2, 'ins_d41d2efa41dedab17ec5fc80eb1393f0', 7, 1798897689993, NULL, NULL, 0);
INSERT INTO whip.instances OVERRIDING SYSTEM VALUE VALUES (3, 'ins_a4f8135c66f3156636f435dd2ef7b3d2', 6, 1798897690378, NULL, NULL, 0);
INSERT INTO whip.instances OVERRIDING SYSTEM VALUE VALUES (1, 'ins_cf21f615cde3499f88ccf7b5626c340a', 26, 1798897689702, NULL, NULL, 0);
INSERT INTO whip.programs VALUES (1, 'ver_f50eb116775b6ceded02dc21f300de77', '# A parent with a file source, a channel, a written file and a counter, whose child waits for a person.
use std.files
use std.ingress
use std.messaging
class Key { name string }
counter pages { key Key  cap 100  reset monthly }
file store shelf { root "out"  allow write ["*.txt"] }
workflow Desk {
  output result string
  signal feed.line { text string }
  channel door
  source file as feed { path "feed.txt"  observe as o  emit feed.line { text o.line } }
  rule copy when feed.line as line => {
    write text to shelf at "copy.txt" { body "{{ line.text }};"  mode append } as written
    after written fails { }
  }
  rule knock when message from door as m => {
    consume pages for m.text amount 1 as spent
    after spent ok { }
    after spent over { }
  }
  rule go when started => {
    then answer <- invoke Clerk { }
    complete result answer
  }
}
workflow Clerk {
  output result string
  rule go when started => {
    askHuman as q "Done?"
    after q succeeds as a { complete result a.text }
  }
}
', '{"ir_version":1,"workflow":"Desk","service":false,"classes":{"Key":{"fields":[{"name":"name","type":"string"}]},"feed.line":{"fields":[{"name":"text","type":"string"}]},"message.door":{"fields":[{"name":"message_id","type":"string"},{"name":"channel","type":"string"},{"name":"provider","type":"string"},{"name":"received_at","type":"string"},{"name":"sender","type":"string"},{"name":"sender_claims","type":"string"},{"name":"thread_id","type":"string"},{"name":"text","type":"string"},{"name":"markdown","type":"string"},{"name":"interaction","type":"string"},{"name":"raw_ref","type":"string"},{"name":"correlation","type":"string"},{"name":"attachments","type":{"array":"json"}}]}},"enums":{},"agents":{},"inputs":[],"outputs":[{"name":"result","type":"string"}],"failures":[],"rules":[{"name":"copy","patterns":[{"fact":"feed.line","binding":"line"}],"guards":[],"body":[{"request":{"site":0,"binding":"written","kind":"file.write","target":{"named":"shelf"},"input":{"object":[["path",{"constant":"copy.txt"}],["format",{"constant":"text"}],["body",{"template":[{"field":[{"fact":0},"text"]},{"constant":";"}]}],["mode",{"constant":"append"}]]},"output":"json","family":{"prefix":"file.write","success":"completed"},"due":null,"timeout_seconds":null,"requires":[]}},{"await":{"block":1,"trigger":{"outcome":{"sites":[0],"predicate":"fails"}},"body":[]}}]},{"name":"knock","patterns":[{"fact":"message.door","binding":"m"}],"guards":[],"body":[{"request":{"site":0,"binding":"spent","kind":"counter.consume","target":{"named":"pages"},"input":{"object":[["key",{"field":[{"fact":0},"text"]}],["amount",{"fit":[{"constant":1},"int"]}]]},"output":"json","family":{"prefix":"counter.consume","success":"completed"},"due":null,"timeout_seconds":null,"requires":[]}},{"await":{"block":1,"trigger":{"outcome":{"sites":[0],"predicate":"succeeds"}},"body":[]}},{"await":{"block":2,"trigger":{"outcome":{"sites":[0],"predicate":"succeeds"}},"body":[]}}]},{"name":"go","patterns":[],"guards":[],"body":[{"request":{"site":0,"binding":"__then_answer","kind":"workflow.invoke","target":{"named":"Clerk"},"input":{"constant":{"input":{}}},"output":"json","family":{"prefix":"workflow.invoke","success":"succeeded"},"due":null,"timeout_seconds":null,"requires":[]}},{"await":{"block":1,"trigger":{"outcome":{"sites":[0],"predicate":"succeeds"}},"body":[{"terminal":{"ending":"complete","name":"result","payload":{"field":[{"outcome":1},"value"]}}}]}}]}],"assertions":[],"resources":{"watched_trackers":[],"leases":{},"counters":{"pages":{"shared":false,"cap":100,"reset":"monthly","timezone":null}},"ledgers":{},"signals":["feed.line"],"sources":{"feed":{"watches":{"lines":{"path":"feed.txt","dedup":null}},"signal":"feed.line","fields":[["text",[{"observed":"line"}]]]}},"channels":{"door":{"provider":"local","workspace":null,"destination":null}},"file_stores":{"shelf":{"root":"out","read":null,"write":["*.txt"]}},"bound_capabilities":[],"grants":[]},"children":{"Clerk":{"ir_version":1,"workflow":"Clerk","service":false,"classes":{"Key":{"fields":[{"name":"name","type":"string"}]},"human.answer.received":{"fields":[{"name":"choice","type":"string"},{"name":"text","type":"string"},{"name":"answered_by","type":"string"},{"name":"prompt","type":"string"},{"name":"inbox_item_id","type":"string"},{"name":"effect_id","type":"string"}]}},"enums":{},"agents":{},"inputs":[],"outputs":[{"name":"result","type":"string"}],"failures":[],"rules":[{"name":"go","patterns":[],"guards":[],"body":[{"request":{"site":0,"binding":null,"kind":"human.ask","target":"none","input":{"constant":{"prompt":"Done?"}},"output":"json","family":{"prefix":"human.ask","success":"completed"},"due":null,"timeout_seconds":null,"requires":[]}},{"request":{"site":1,"binding":"q","kind":"human.answer","target":"none","input":{"constant":{"prompt":"Done?"}},"output":"json","family":{"prefix":"human.answer","success":"completed"},"due":null,"timeout_seconds":null,"requires":[],"internal":true}},{"await":{"block":1,"trigger":{"outcome":{"sites":[1],"predicate":"succeeds"}},"body":[{"terminal":{"ending":"complete","name":"result","payload":{"field":[{"field":[{"outcome":1},"value"]},"text"]}}}]}}]}],"assertions":[],"resources":{"watched_trackers":[],"leases":{},"counters":{"pages":{"shared":false,"cap":100,"reset":"monthly","timezone":null}},"ledgers":{},"signals":[],"sources":{},"channels":{},"file_stores":{"shelf":{"root":"out","read":null,"write":["*.txt"]}},"bound_capabilities":[],"grants":[]}}}}');
INSERT INTO whip.programs VALUES (2, 'ver_2ece387b0311bf663e86ff3f38e8da5e', '# A parent with a file source, a channel, a written file and a counter, whose child waits for a person.
use std.files
use std.ingress
use std.messaging
class Key { name string }
counter pages { key Key  cap 100  reset monthly }
file store shelf { root "out"  allow write ["*.txt"] }
workflow Desk {
  output result string
  signal feed.line { text string }
  channel door
  source file as feed { path "feed.txt"  observe as o  emit feed.line { text o.line } }
  rule copy when feed.line as line => {
    write text to shelf at "copy.txt" { body "{{ line.text }};"  mode append } as written
    after written fails { }
  }
  rule knock when message from door as m => {
    consume pages for m.text amount 1 as spent
    after spent ok { }
    after spent over { }
  }
  rule go when started => {
    then answer <- invoke Clerk { }
    complete result answer
  }
}
workflow Clerk {
  output result string
  rule go when started => {
    askHuman as q "Done?"
    after q succeeds as a { complete result a.text }
  }
}
', '{"ir_version":1,"workflow":"Clerk","service":false,"classes":{"Key":{"fields":[{"name":"name","type":"string"}]},"human.answer.received":{"fields":[{"name":"choice","type":"string"},{"name":"text","type":"string"},{"name":"answered_by","type":"string"},{"name":"prompt","type":"string"},{"name":"inbox_item_id","type":"string"},{"name":"effect_id","type":"string"}]}},"enums":{},"agents":{},"inputs":[],"outputs":[{"name":"result","type":"string"}],"failures":[],"rules":[{"name":"go","patterns":[],"guards":[],"body":[{"request":{"site":0,"binding":null,"kind":"human.ask","target":"none","input":{"constant":{"prompt":"Done?"}},"output":"json","family":{"prefix":"human.ask","success":"completed"},"due":null,"timeout_seconds":null,"requires":[]}},{"request":{"site":1,"binding":"q","kind":"human.answer","target":"none","input":{"constant":{"prompt":"Done?"}},"output":"json","family":{"prefix":"human.answer","success":"completed"},"due":null,"timeout_seconds":null,"requires":[],"internal":true}},{"await":{"block":1,"trigger":{"outcome":{"sites":[1],"predicate":"succeeds"}},"body":[{"terminal":{"ending":"complete","name":"result","payload":{"field":[{"field":[{"outcome":1},"value"]},"text"]}}}]}}]}],"assertions":[],"resources":{"watched_trackers":[],"leases":{},"counters":{"pages":{"shared":false,"cap":100,"reset":"monthly","timezone":null}},"ledgers":{},"signals":[],"sources":{},"channels":{},"file_stores":{"shelf":{"root":"out","read":null,"write":["*.txt"]}},"bound_capabilities":[],"grants":[]}}');
INSERT INTO whip.programs VALUES (3, 'ver_2ece387b0311bf663e86ff3f38e8da5e', '# A parent with a file source, a channel, a written file and a counter, whose child waits for a person.
use std.files
use std.ingress
use std.messaging
class Key { name string }
counter pages { key Key  cap 100  reset monthly }
file store shelf { root "out"  allow write ["*.txt"] }
workflow Desk {
  output result string
  signal feed.line { text string }
  channel door
  source file as feed { path "feed.txt"  observe as o  emit feed.line { text o.line } }
  rule copy when feed.line as line => {
    write text to shelf at "copy.txt" { body "{{ line.text }};"  mode append } as written
    after written fails { }
  }
  rule knock when message from door as m => {
    consume pages for m.text amount 1 as spent
    after spent ok { }
    after spent over { }
  }
  rule go when started => {
    then answer <- invoke Clerk { }
    complete result answer
  }
}
workflow Clerk {
  output result string
  rule go when started => {
    askHuman as q "Done?"
    after q succeeds as a { complete result a.text }
  }
}
', '{"ir_version":1,"workflow":"Clerk","service":false,"classes":{"Key":{"fields":[{"name":"name","type":"string"}]},"human.answer.received":{"fields":[{"name":"choice","type":"string"},{"name":"text","type":"string"},{"name":"answered_by","type":"string"},{"name":"prompt","type":"string"},{"name":"inbox_item_id","type":"string"},{"name":"effect_id","type":"string"}]}},"enums":{},"agents":{},"inputs":[],"outputs":[{"name":"result","type":"string"}],"failures":[],"rules":[{"name":"go","patterns":[],"guards":[],"body":[{"request":{"site":0,"binding":null,"kind":"human.ask","target":"none","input":{"constant":{"prompt":"Done?"}},"output":"json","family":{"prefix":"human.ask","success":"completed"},"due":null,"timeout_seconds":null,"requires":[]}},{"request":{"site":1,"binding":"q","kind":"human.answer","target":"none","input":{"constant":{"prompt":"Done?"}},"output":"json","family":{"prefix":"human.answer","success":"completed"},"due":null,"timeout_seconds":null,"requires":[],"internal":true}},{"await":{"block":1,"trigger":{"outcome":{"sites":[1],"predicate":"succeeds"}},"body":[{"terminal":{"ending":"complete","name":"result","payload":{"field":[{"field":[{"outcome":1},"value"]},"text"]}}}]}}]}],"assertions":[],"resources":{"watched_trackers":[],"leases":{},"counters":{"pages":{"shared":false,"cap":100,"reset":"monthly","timezone":null}},"ledgers":{},"signals":[],"sources":{},"channels":{},"file_stores":{"shelf":{"root":"out","read":null,"write":["*.txt"]}},"bound_capabilities":[],"grants":[]}}');
INSERT INTO whip.receipts VALUES ('eff_4ba2d2939db2db47c223610dfadeb364', '{"spent":true,"remaining":99,"period":"2027-01"}');
INSERT INTO whip.whip_version VALUES (1);
INSERT INTO whip.workers VALUES ('wrk_3d1da634f91848a299540df3b712d077', 1798897689997, 30000);
INSERT INTO whip.workers VALUES ('wrk_c3e3a472cfa44af7ae88d42d90fbe365', 1798897690593, 30000);
SELECT pg_catalog.setval('whip.counters_rowid_seq', 1, true);
SELECT pg_catalog.setval('whip.file_originals_number_seq', 1, true);
SELECT pg_catalog.setval('whip.holds_rowid_seq', 1, false);
SELECT pg_catalog.setval('whip.instances_number_seq', 3, true);
ALTER TABLE ONLY whip.counters
    ADD CONSTRAINT counters_pkey PRIMARY KEY (rowid);
ALTER TABLE ONLY whip.dependencies
    ADD CONSTRAINT dependencies_pkey PRIMARY KEY (dependent, depends_on);
ALTER TABLE ONLY whip.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (instance, sequence);
ALTER TABLE ONLY whip.file_contents
    ADD CONSTRAINT file_contents_pkey PRIMARY KEY (sha256);
ALTER TABLE ONLY whip.file_manifests
    ADD CONSTRAINT file_manifests_pkey PRIMARY KEY (instance, sequence);
ALTER TABLE ONLY whip.file_originals
    ADD CONSTRAINT file_originals_pkey PRIMARY KEY (instance, number);
ALTER TABLE ONLY whip.file_restores
    ADD CONSTRAINT file_restores_pkey PRIMARY KEY (instance);
ALTER TABLE ONLY whip.holds
    ADD CONSTRAINT holds_pkey PRIMARY KEY (rowid);
ALTER TABLE ONLY whip.inbox
    ADD CONSTRAINT inbox_key_key UNIQUE (key);
ALTER TABLE ONLY whip.inbox
    ADD CONSTRAINT inbox_pkey PRIMARY KEY (number);
ALTER TABLE ONLY whip.instances
    ADD CONSTRAINT instances_id_key UNIQUE (id);
ALTER TABLE ONLY whip.instances
    ADD CONSTRAINT instances_pkey PRIMARY KEY (number);
ALTER TABLE ONLY whip.issues
    ADD CONSTRAINT issues_pkey PRIMARY KEY (number);
ALTER TABLE ONLY whip.ledger_entries
    ADD CONSTRAINT ledger_entries_pkey PRIMARY KEY (owner, resource, seq);
ALTER TABLE ONLY whip.programs
    ADD CONSTRAINT programs_pkey PRIMARY KEY (instance, version);
ALTER TABLE ONLY whip.receipts
    ADD CONSTRAINT receipts_pkey PRIMARY KEY (key);
ALTER TABLE ONLY whip.snapshots
    ADD CONSTRAINT snapshots_pkey PRIMARY KEY (instance, part);
ALTER TABLE ONLY whip.whip_version
    ADD CONSTRAINT whip_version_pkey PRIMARY KEY (version);
ALTER TABLE ONLY whip.workers
    ADD CONSTRAINT workers_pkey PRIMARY KEY (name);
CREATE INDEX counters_by_key ON whip.counters USING hash (key);
CREATE INDEX holds_by_holder ON whip.holds USING hash (holder);
CREATE INDEX holds_by_key ON whip.holds USING hash (key);
CREATE INDEX instances_by_due_at ON whip.instances USING btree (due_at) WHERE (due_at IS NOT NULL);
CREATE INDEX issues_by_holder ON whip.issues USING hash (holder);
CREATE INDEX issues_by_queue ON whip.issues USING hash (queue);
CREATE INDEX ledger_entries_by_expiry ON whip.ledger_entries USING btree (owner, resource, expires_at);
