//! The tickets. Each method demands the proof of a scope, and sees one owner's rows.

use std::{
    path::Path,
    sync::{Mutex, MutexGuard, PoisonError},
};

use mcp_caps::{Allowed, Caller, prelude::*, scope};
use rusqlite::{Connection, OptionalExtension, Row};

/// Read your tickets.
#[scope("tickets:read")]
pub struct Read;

/// Open and close your tickets.
#[scope("tickets:write", implies(Read))]
pub struct Write;

#[derive(serde::Serialize, schemars::JsonSchema)]
pub struct Ticket {
    pub id: u32,
    pub title: String,
    pub is_open: bool,
}

pub struct Store(Mutex<Connection>);

impl Store {
    pub fn open(path: impl AsRef<Path>) -> rusqlite::Result<Self> {
        let database = Connection::open(path)?;
        database.execute_batch(
            "CREATE TABLE IF NOT EXISTS tickets (id INTEGER NOT NULL UNIQUE, owner TEXT NOT NULL, title TEXT NOT NULL, is_open INTEGER NOT NULL);
             CREATE INDEX IF NOT EXISTS by_owner ON tickets (owner);",
        )?;
        Ok(Self(database.into()))
    }

    /// Ids are random, since a gap in a sequence would show that someone else had opened one.
    pub fn add(&self, _: &Allowed<Write>, owner: &Caller, title: &str) -> Result<Ticket> {
        let sql =
            "INSERT OR IGNORE INTO tickets VALUES (random() & 0x7fffffff, ?, ?, TRUE) RETURNING *";
        loop {
            if let Some(ticket) =
                self.database().query_row(sql, (owner.id(), title), ticket).optional()?
            {
                return Ok(ticket);
            }
        }
    }

    pub fn close(&self, _: &Allowed<Write>, owner: &Caller, id: u32) -> Result<Ticket> {
        let sql = "UPDATE tickets SET is_open = FALSE WHERE owner = ? AND id = ? RETURNING *";
        self.database()
            .query_row(sql, (owner.id(), id), ticket)
            .optional()?
            .context("no such ticket")
    }

    pub fn get(&self, _: &Allowed<Read>, owner: &Caller, id: u32) -> Result<Ticket> {
        let sql = "SELECT * FROM tickets WHERE owner = ? AND id = ?";
        self.database()
            .query_row(sql, (owner.id(), id), ticket)
            .optional()?
            .context("no such ticket")
    }

    pub fn search(&self, _: &Allowed<Read>, owner: &Caller, words: &str) -> Result<Vec<Ticket>> {
        let sql = "SELECT * FROM tickets WHERE owner = ? AND instr(lower(title), lower(?)) ORDER BY rowid";
        Ok(self
            .database()
            .prepare(sql)?
            .query_map((owner.id(), words), ticket)?
            .collect::<Result<_, _>>()?)
    }

    fn database(&self) -> MutexGuard<'_, Connection> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn ticket(row: &Row<'_>) -> rusqlite::Result<Ticket> {
    Ok(Ticket { id: row.get("id")?, title: row.get("title")?, is_open: row.get("is_open")? })
}
