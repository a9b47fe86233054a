BEGIN TRANSACTION;
CREATE TABLE age (elapsed_s REAL NOT NULL, wall_s REAL);
INSERT INTO "age" VALUES(2.0,NULL);
CREATE TABLE events (
    number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE NOT NULL, started TEXT NOT NULL, ended TEXT,
    label TEXT CHECK (label IN ('fight', 'false_alarm')), stored_at_s REAL NOT NULL,
    start_s REAL NOT NULL, alert_s REAL NOT NULL, clip_start_s REAL, trace TEXT NOT NULL
);
INSERT INTO "events" VALUES(1,'20261231-090000-0123abcd','{"id":"20261231-090000-0123abcd","event_type":"fight_start","camera":"front-door","time":"2026-12-31T09:00:00Z","score":0.95,"box":[0.1,0.2,0.3,0.4],"zone":"door","threshold":0.9,"duration_s":null,"reason":null,"test":false,"simulated":false,"delayed":false,"clock_synced":true}','{"id":"20261231-090000-0123abcd","event_type":"fight_end","camera":"front-door","time":"2026-12-31T09:00:00Z","score":0.99,"box":[0.1,0.2,0.3,0.4],"zone":"door","threshold":0.9,"duration_s":4.0,"reason":"over","test":false,"simulated":false,"delayed":false,"clock_synced":true}','fight',1.0,10.0,10.5,5.0,'[[-0.5,0.91],[1.0,0.99]]');
CREATE TABLE outbox (
    number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL, event_type TEXT NOT NULL, event TEXT NOT NULL,
    UNIQUE (id, event_type)
);
INSERT INTO "outbox" VALUES(2,'20261231-090000-0123abcd','fight_end','{"id":"20261231-090000-0123abcd","event_type":"fight_end","camera":"front-door","time":"2026-12-31T09:00:00Z","score":0.99,"box":[0.1,0.2,0.3,0.4],"zone":"door","threshold":0.9,"duration_s":4.0,"reason":"over","test":false,"simulated":false,"delayed":false,"clock_synced":true}');
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('events',1);
INSERT INTO "sqlite_sequence" VALUES('outbox',2);
COMMIT;
PRAGMA user_version = 1;
