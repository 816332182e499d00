// Package sql is Iceberg's catalog in SQLite, PostgreSQL or MySQL.
package sql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib" // The driver "pgx".
	_ "modernc.org/sqlite"             // The driver "sqlite".

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/catalog"
	"github.com/desilt/desilt/internal/catalog/pointer"
	entry "github.com/desilt/desilt/internal/table/iceberg/catalog"
)

const whereTable = " WHERE catalog_name = $1 AND table_namespace = $2 AND table_name = $3"

// Catalog uses the tables that PyIceberg's SqlCatalog and Java's JdbcCatalog share.
type Catalog struct {
	db     *sql.DB
	driver string
	name   string
	// where names the database in messages, without credentials.
	where string
}

// Open reads the configuration, and does not connect yet.
func Open(name string, config catalog.Config) (*Catalog, error) {
	c := &Catalog{name: name}
	source, err := c.parseURI(config["uri"])
	if err != nil {
		return nil, err
	}
	c.db, err = sql.Open(c.driver, source)
	if err != nil {
		return nil, failure.Usagef("the options in the uri of %s are invalid; correct them", c.where)
	}
	c.db.SetMaxOpenConns(4)
	c.db.SetConnMaxIdleTime(time.Minute)
	return c, nil
}

// parseURI reads a URI as SQLAlchemy spells it.
func (c *Catalog) parseURI(uri string) (source string, err error) {
	scheme, rest, _ := strings.Cut(uri, "://")
	dialect, _, _ := strings.Cut(scheme, "+")
	if dialect == "sqlite" {
		path, _, _ := strings.Cut(strings.TrimPrefix(rest, "/"), "?")
		c.driver = "sqlite"
		c.where = path
		return "file:" + (&url.URL{Path: path}).EscapedPath() + "?mode=rw&_pragma=busy_timeout(60000)", nil
	}
	parsed, err := url.Parse(dialect + "://" + rest)
	if err != nil {
		// The error would repeat the password.
		return "", failure.Usagef("its uri is not valid; percent-encode special characters in the password")
	}
	c.where = parsed.Host + parsed.Path
	switch dialect {
	case "postgresql", "postgres":
		c.driver = "pgx"
		if query := parsed.Query(); !query.Has("connect_timeout") {
			query.Set("connect_timeout", fmt.Sprint(catalog.ConnectTimeout.Seconds()))
			parsed.RawQuery = query.Encode()
		}
		return parsed.String(), nil
	case "mysql", "mariadb":
		c.driver = "mysql"
		return mysqlSource(parsed)
	}
	return "", failure.Usagef("its uri must start with sqlite://, postgresql:// or mysql://")
}

// spell adapts a statement whose parameters appear in order.
func (c *Catalog) spell(statement string) string {
	if c.driver == "pgx" {
		return statement
	}
	return regexp.MustCompile(`\$\d`).ReplaceAllString(statement, "?")
}

// query returns rows by column name, since older catalogs lack iceberg_type. Nulls are empty.
func (c *Catalog) query(ctx context.Context, statement string, args ...any) (found []map[string]string, err error) {
	ctx, cancel := context.WithTimeout(ctx, catalog.RequestTimeout)
	defer cancel()
	rows, err := c.db.QueryContext(ctx, c.spell(statement), args...)
	if err != nil {
		return nil, c.explain(err)
	}
	defer rows.Close()
	columns, err := rows.Columns()
	for err == nil && rows.Next() {
		targets := make([]any, len(columns))
		row := map[string]string{}
		for i := range targets {
			targets[i] = new(sql.NullString)
		}
		err = rows.Scan(targets...)
		for i, column := range columns {
			row[strings.ToLower(column)] = targets[i].(*sql.NullString).String
		}
		found = append(found, row)
	}
	return found, c.explain(errors.Join(err, rows.Err()))
}

func (c *Catalog) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the catalog's database %s: %s; check the catalog's uri", c.where, err.Error())
}

func (c *Catalog) Current(ctx context.Context, id catalog.Identifier) (string, error) {
	rows, err := c.query(ctx, "SELECT * FROM iceberg_tables"+whereTable, c.name, id.Database(), id.Name)
	switch {
	case err != nil:
		return "", err
	case len(rows) == 0:
		return "", id.Missing()
	case rows[0]["iceberg_type"] == "VIEW" || rows[0]["metadata_location"] == "":
		return "", failure.Refusef("%s is not an Iceberg table", id)
	}
	return rows[0]["metadata_location"], nil
}

func (c *Catalog) Swap(ctx context.Context, id catalog.Identifier, m pointer.Move) error {
	statement := "UPDATE iceberg_tables SET metadata_location = $1, previous_metadata_location = $2" +
		" WHERE catalog_name = $3 AND table_namespace = $4 AND table_name = $5 AND metadata_location = $6"
	args := []any{m.To, m.From, c.name, id.Database(), id.Name, m.From}
	if m.From == "" {
		// Both implementations read a null iceberg_type as a table.
		statement = "INSERT INTO iceberg_tables (metadata_location, catalog_name, table_namespace, table_name)" +
			" VALUES ($1, $2, $3, $4)"
		args = []any{m.To, c.name, id.Database(), id.Name}
	}
	result, err := c.db.ExecContext(ctx, c.spell(statement), args...)
	if isDuplicateKey(err) {
		return entry.ErrStale // Another writer created the table first.
	}
	var changed int64
	if err == nil {
		changed, err = result.RowsAffected()
	}
	if err == nil && changed == 0 {
		return entry.ErrStale
	}
	return entry.Uncertain(c.explain(err))
}

func (c *Catalog) NamespaceDir(ctx context.Context, id catalog.Identifier) (recorded, name string, err error) {
	properties, err := c.query(ctx,
		"SELECT * FROM iceberg_namespace_properties WHERE catalog_name = $1 AND namespace = $2", c.name, id.Database())
	for _, property := range properties {
		if property["property_key"] == "location" {
			recorded = property["property_value"]
		}
	}
	if err == nil && len(properties) == 0 {
		// A namespace also exists by holding tables.
		tables, err := c.query(ctx,
			"SELECT table_name FROM iceberg_tables WHERE catalog_name = $1 AND table_namespace = $2 LIMIT 1", c.name,
			id.Database())
		if err == nil && len(tables) == 0 {
			err = id.NoNamespace()
		}
		return "", id.Database(), err
	}
	return recorded, id.Database(), err
}
