package delta

import "testing"

func TestOnlyPlainLiteralsHaveAValue(t *testing.T) {
	const none = "no value"
	for _, c := range []struct{ typ, expression, want string }{
		{"string", `'a\'b\\n'`, `a'b\n`},
		{"string", `'a\n'`, none},
		{"string", `'a''b'`, none},
		{"string", `'a' || 'b'`, none},
		{"string", `X'61'`, none},
		{"string", `5`, none},
		{"binary", `X'00FF'`, "\x00\xff"},
		{"long", `-5L`, "-5"},
		{"long", `CAST(5 AS BIGINT)`, "5"},
		{"long", `CAST(300 AS TINYINT)`, none},
		{"byte", `300`, none},
		{"integer", `1.5`, none},
		{"float", `CAST('0.1' AS FLOAT)`, "0.1"},
		{"double", `CAST('0.1' AS FLOAT)`, none},
		{"float", `0.1D`, none},
		{"double", `CAST('-Infinity' AS DOUBLE)`, "-Infinity"},
		{"double", `nan`, none},
		{"decimal(5,2)", `1.5BD`, "1.50"},
		{"decimal(5,2)", `1.555BD`, none},
		{"boolean", `TRUE`, "true"},
		{"date", `current_date()`, none},
		{"timestamp", `TIMESTAMP '2024-01-01 00:00:00'`, none},
		{"timestamp", `TIMESTAMP '2024-01-01 01:00:00+01:00'`, "2024-01-01T00:00:00Z"},
	} {
		typ, _ := parsePrimitive(c.typ)
		got := none
		if value := literalValue(&typ, c.expression); value != nil {
			got = typ.Format(value)
		}
		if got != c.want {
			t.Errorf("%s as %s: got %s, want %s", c.expression, c.typ, got, c.want)
		}
	}
}
