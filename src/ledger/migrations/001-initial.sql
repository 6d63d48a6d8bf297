-- Times are microseconds since 1970. Columns named `data` hold JSON.

CREATE TABLE audits (
    id        TEXT PRIMARY KEY,
    at        INTEGER NOT NULL,
    data      TEXT NOT NULL,
    -- Every ranked path, as JSON. Large, so apart from `data`.
    surface   TEXT NOT NULL,
    -- The last row of `events` when the host was told of findings to triage.
    announced INTEGER NOT NULL DEFAULT 0
) STRICT;

-- Only hashes of the ids that tools take, so that reading this file gives no power to confirm.
CREATE TABLE audit_keys (
    hash  TEXT PRIMARY KEY,
    audit TEXT NOT NULL
) STRICT;

CREATE TABLE hunts (
    id       TEXT PRIMARY KEY,
    audit    TEXT NOT NULL,
    position INTEGER NOT NULL,
    data     TEXT NOT NULL
) STRICT;
CREATE INDEX hunts_by_audit ON hunts (audit, position);

CREATE TABLE readings (
    audit      TEXT NOT NULL,
    path       TEXT NOT NULL,
    content    TEXT NOT NULL,
    first_line INTEGER NOT NULL,
    last_line  INTEGER NOT NULL,
    PRIMARY KEY (audit, path, content, first_line, last_line)
) STRICT;

CREATE TABLE events (
    id       TEXT PRIMARY KEY,
    bug      TEXT NOT NULL,
    at       INTEGER NOT NULL,
    -- Set for sightings.
    audit    TEXT,
    imported INTEGER NOT NULL,
    data     TEXT NOT NULL
) STRICT;
CREATE INDEX events_by_bug ON events (bug, at, id);
CREATE INDEX events_by_audit ON events (audit, at) WHERE audit IS NOT NULL;
CREATE TRIGGER events_stay BEFORE DELETE ON events BEGIN SELECT RAISE(ABORT, 'the history is append-only'); END;
CREATE TRIGGER events_stand BEFORE UPDATE ON events BEGIN SELECT RAISE(ABORT, 'the history is append-only'); END;

CREATE TABLE runs (
    id       TEXT PRIMARY KEY,
    imported INTEGER NOT NULL,
    data     TEXT NOT NULL
) STRICT;

-- An index over `events`, rewritten for a bug whenever its history grows. Stored in the order that lists show.
CREATE TABLE bugs (
    id             TEXT NOT NULL UNIQUE,
    urgency        INTEGER NOT NULL,
    status         TEXT NOT NULL,
    severity       TEXT NOT NULL,
    attacker       TEXT,
    title          TEXT NOT NULL,
    component      TEXT NOT NULL,
    path           TEXT NOT NULL,
    line           INTEGER NOT NULL,
    symbol         TEXT NOT NULL,
    code           TEXT NOT NULL,
    crash          TEXT,
    evidence       TEXT NOT NULL,
    reproduced     INTEGER NOT NULL,
    has_patch      INTEGER NOT NULL,
    reported       INTEGER NOT NULL,
    fixed_upstream INTEGER NOT NULL,
    flagged        INTEGER NOT NULL,
    public         INTEGER NOT NULL,
    assignee       TEXT,
    patch_reviewer TEXT,
    duplicate_of   TEXT,
    PRIMARY KEY (urgency, id)
) STRICT, WITHOUT ROWID;
CREATE INDEX bugs_by_code ON bugs (code);
CREATE INDEX bugs_by_path ON bugs (path);
CREATE INDEX bugs_by_crash ON bugs (crash) WHERE crash IS NOT NULL;
CREATE INDEX bugs_by_primary ON bugs (duplicate_of) WHERE duplicate_of IS NOT NULL;

-- A row is written before the mail leaves, so that a crash cannot send it twice.
CREATE TABLE deliveries (
    bug       TEXT NOT NULL,
    recipient TEXT NOT NULL,
    at        INTEGER NOT NULL,
    state     TEXT NOT NULL,
    PRIMARY KEY (bug, recipient)
) STRICT;
