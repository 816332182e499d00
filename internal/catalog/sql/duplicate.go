package sql

import (
	"errors"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/pgconn"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

const (
	postgresUniqueViolation = "23505"
	mysqlDuplicateEntry     = 1062
)

// isDuplicateKey reports whether the database turned down a row because another has its primary key.
func isDuplicateKey(err error) bool {
	if refusal, ok := errors.AsType[*sqlite.Error](err); ok {
		return refusal.Code() == sqlite3.SQLITE_CONSTRAINT_PRIMARYKEY
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code == postgresUniqueViolation
	}
	if refusal, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return refusal.Number == mysqlDuplicateEntry
	}
	return false
}
