package rewrite

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/arith"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/hints"
	"github.com/desilt/desilt/internal/schema"
)

const secondsPerDay = 86400

var (
	// ErrNoWriterZone is for a legacy file that does not name its zone, as those of Spark 2 and Hive 2 do not.
	ErrNoWriterZone = errors.New("the file does not name the time zone of the job that wrote it")
	// ErrNoCalendar is for an ancient date from Hive's writer, whose users differ in their calendars.
	ErrNoCalendar = errors.New("the file does not name its calendar")
)

// The calendars that Assumptions can name.
const (
	LegacyCalendar    = "legacy"
	ProlepticCalendar = "proleptic"
)

// Assumptions stand in for what a file's footer does not say. Each may be zero.
type Assumptions struct {
	Zone     *time.Location
	Calendar string
}

// rebasedZones are the zones in which Spark's table of old offsets is known to agree with the system's.
// They differ in others, such as Europe/Amsterdam, whose early history Java takes from a neighbour.
var rebasedZones = strings.Fields(`
	UTC Etc/UTC GMT Etc/GMT
	America/Los_Angeles America/Denver America/Phoenix America/Chicago America/New_York America/Toronto
	America/Vancouver America/Mexico_City America/Bogota America/Sao_Paulo
	Europe/London Europe/Paris Europe/Berlin Europe/Brussels Europe/Zurich Europe/Vienna Europe/Rome
	Europe/Madrid Europe/Prague Europe/Warsaw Europe/Helsinki Europe/Athens Europe/Moscow Europe/Istanbul
	Africa/Johannesburg Africa/Cairo Asia/Jerusalem Asia/Dubai Asia/Kolkata Asia/Bangkok Asia/Jakarta
	Asia/Singapore Asia/Hong_Kong Asia/Shanghai Asia/Taipei Asia/Seoul Asia/Tokyo
	Australia/Perth Australia/Brisbane Australia/Sydney Australia/Melbourne Pacific/Auckland`)

// Rebaser turns a file's values from the hybrid calendar of Java into the Gregorian one, as Spark does in reading.
// Rebasers of files that are read alike are equal.
type Rebaser struct {
	calendar calendar
	// byHive means that INT64 timestamps are Gregorian whatever the dates are.
	byHive bool
	// undecidedDates means that ancient dates cannot be read.
	undecidedDates bool
}

// NewRebaser goes by a file's footer.
func NewRebaser(f *parquet.File, assumed Assumptions) Rebaser {
	r := Rebaser{calendar: calendarOf(f.KeyValues)}
	switch {
	case r.calendar.declared:
	case f.HasHiveSchema() || f.KeyValues[hints.HiveZone] != "":
		r = hiveRebaser(f.KeyValues, assumed.Calendar)
	case assumed.Calendar == LegacyCalendar:
		r.calendar = calendar{legacyDates: true, legacyInt96: true}
	}
	if r.calendar.zone == "" && assumed.Zone != nil {
		r.calendar.zone = assumed.Zone.String()
	}
	return r
}

// hiveRebaser rests on three eras of Hive's writer. Until 3.0, dates and INT96 were hybrid. In 3.1 both are Gregorian,
// and from 3.1.2 the file names its zone. Since 4.0, INT96 is hybrid again, and the file says which its dates are.
func hiveRebaser(keys map[string]string, assumed string) Rebaser {
	r := Rebaser{byHive: true}
	proleptic, declared := keys[hints.HiveProleptic]
	if !declared && keys[hints.HiveZone] != "" {
		return r
	}
	r.undecidedDates = !declared && assumed == ""
	r.calendar.legacyDates = proleptic == "false" || !declared && assumed == LegacyCalendar
	r.calendar.zone = keys[hints.HiveZone]
	r.calendar.legacyInt96 = declared || assumed != ProlepticCalendar
	// A version that names its zone converts to UTC with true offsets, unless it says otherwise.
	if r.calendar.zone != "" && keys[hints.HiveLegacyZone] != "true" {
		r.calendar.zone = "UTC"
	}
	return r
}

// For returns the function that corrects a value of a type in place, or nil if none needs it.
func (r Rebaser) For(t *schema.Type) func(value []byte) error {
	switch {
	case t.Kind == schema.Date && r.undecidedDates:
		return func(value []byte) error {
			if ancient(t, value) {
				return ErrNoCalendar
			}
			return nil
		}
	case t.Kind == schema.Date && r.calendar.legacyDates:
		return func(value []byte) error {
			if ancient(t, value) {
				days := gregorianDay(int64(int32(binary.LittleEndian.Uint32(value))))
				binary.LittleEndian.PutUint32(value, uint32(days))
			}
			return nil
		}
	case t.Annotation == schema.Int96 && r.calendar.legacyInt96,
		t.Annotation == "" && t.Kind == schema.Timestamp && t.UTC && r.calendar.legacyDates && !r.byHive:
		zone, zoneErr := r.zone()
		return func(value []byte) error {
			if !ancient(t, value) {
				return nil
			}
			if zoneErr == nil {
				rebaseTimestamp(t, value, zone)
			}
			return zoneErr
		}
	}
	return nil
}

func (r Rebaser) zone() (*time.Location, error) {
	name := r.calendar.zone
	if name == "" {
		return nil, ErrNoWriterZone
	}
	if !slices.Contains(rebasedZones, name) {
		return nil, fmt.Errorf("only Java knows the offsets that it used for %s; "+
			"rewrite the file with Spark 3.1 or later", name)
	}
	return time.LoadLocation(name)
}

func rebaseTimestamp(t *schema.Type, value []byte, zone *time.Location) {
	if t.Annotation != schema.Int96 {
		ticks := int64(binary.LittleEndian.Uint64(value))
		ticks += gregorianShift(t.Instant(ticks).Unix(), zone) * int64(t.Unit)
		binary.LittleEndian.PutUint64(value, uint64(ticks))
		return
	}
	days, nanos := parquet.SplitInt96(value)
	seconds := time.Unix(days*secondsPerDay, nanos).Unix()
	// The shift goes into the nanoseconds, which readers add to the day even if they overflow it.
	nanos += gregorianShift(seconds, zone) * int64(schema.Nanos)
	binary.LittleEndian.PutUint64(value, uint64(nanos))
}

// gregorianShift returns the seconds to add to an instant before 1900 so that it keeps its date and time of day.
// Java's old classes gave all such instants the zone's present standard offset, in place of its local mean time.
func gregorianShift(seconds int64, zone *time.Location) int64 {
	_, january := time.Date(2025, time.January, 1, 0, 0, 0, 0, zone).Zone()
	_, july := time.Date(2025, time.July, 1, 0, 0, 0, 0, zone).Zone()
	wall := seconds + int64(min(january, july))
	day := arith.FloorDiv(wall, secondsPerDay)
	if day < firstAgreedDate {
		wall += (gregorianDay(day) - day) * secondsPerDay
	}
	return time.Date(1970, time.January, 1, 0, 0, int(wall), 0, zone).Unix() - seconds
}

// gregorianDay returns the day that has, in the Gregorian calendar, the date that this one has in the Julian.
// A 29 February that only the Julian has becomes 1 March.
func gregorianDay(day int64) int64 {
	const julianMarchOfYearZero = -719470
	const daysInFourYears = 4*365 + 1
	since := day - julianMarchOfYearZero
	year := arith.FloorDiv(4*since+3, daysInFourYears)
	daysSinceMarch := since - arith.FloorDiv(year*daysInFourYears, 4)
	return time.Date(int(year), time.March, 1+int(daysSinceMarch), 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay
}
