-- The embedded mailbox has the AODB's names, less the columns that nothing reads. Times are UTC.
PRAGMA journal_mode = WAL;

CREATE TABLE CMINMSGS (
    CMINMSGS_ID             INTEGER PRIMARY KEY AUTOINCREMENT,
    CMINMSGS_DATE_RECEIVED  TEXT DEFAULT (datetime('now', 'subsec')),
    CMINMSGS_DATE_PROCESSED TEXT,
    CMINMSGS_STATUS         TEXT DEFAULT 'VALID',
    -- Tells a row from a later one with the same id, as the checksum does on MySQL.
    FINGERPRINT             INTEGER NOT NULL DEFAULT (random() & 0xffffffff),
    -- Last, so that the other columns are read without passing over it.
    CMINMSGS_CLOB_MSG       TEXT NOT NULL
);

CREATE TABLE CMINMSGS_HST (
    CMINMSGS_ID             INTEGER PRIMARY KEY,
    CMINMSGS_DATE_RECEIVED  TEXT,
    CMINMSGS_DATE_PROCESSED TEXT,
    CMINMSGS_STATUS         TEXT,
    FINGERPRINT             INTEGER NOT NULL,
    CMINMSGS_CLOB_MSG       TEXT NOT NULL
);

CREATE TABLE COUTMSGS (
    COUTMSGS_ID            INTEGER PRIMARY KEY AUTOINCREMENT,
    COUTMSGS_DATE_INSERTED TEXT NOT NULL DEFAULT (datetime('now', 'subsec')),
    COUTMSGS_DATE_SENT     TEXT,
    ROUTINGID              TEXT NOT NULL,
    COUTMSGS_CLOB_MSG      TEXT
);
