-- Only BIGINT and TEXT, which SQLite and PostgreSQL read alike. Times are Unix milliseconds.

CREATE TABLE agents (
    site TEXT NOT NULL,
    namespace TEXT NOT NULL,
    version TEXT NOT NULL,
    last_seen_ms BIGINT,
    PRIMARY KEY (site, namespace)
);

CREATE TABLE clusters (
    id TEXT NOT NULL PRIMARY KEY,
    summary_json TEXT NOT NULL
);

CREATE TABLE plans (
    id TEXT NOT NULL PRIMARY KEY,
    cluster TEXT NOT NULL,
    cluster_gone BIGINT NOT NULL DEFAULT 0,
    state TEXT NOT NULL,
    created_ms BIGINT NOT NULL,
    ended_ms BIGINT,
    plan_json TEXT NOT NULL
);
CREATE INDEX plans_by_age ON plans (created_ms, id);
CREATE INDEX plans_by_cluster ON plans (cluster, created_ms, id);
CREATE INDEX plans_open ON plans (created_ms, id) WHERE ended_ms IS NULL;
CREATE INDEX plans_of_gone_clusters ON plans (ended_ms, id) WHERE cluster_gone = 1;

CREATE TABLE steps (
    plan_id TEXT NOT NULL REFERENCES plans (id) ON DELETE CASCADE,
    number BIGINT NOT NULL,
    ended_ms BIGINT,
    record_json TEXT NOT NULL,
    PRIMARY KEY (plan_id, number)
);
CREATE INDEX steps_running ON steps (plan_id, number) WHERE ended_ms IS NULL;
