// Package mirror copies an internal result into the public struct that has the same fields.
//
// The public API declares its own types, so that its documentation shows them. A Go conversion joins two flat
// structs, and stops compiling when they drift apart. A Pair does the same for nested ones, and Check finds the drift.
package mirror

import (
	"reflect"
	"sync"
)

// A Pair converts between two structs by the names of their fields, at any depth.
// Slices and maps whose type is the same on both sides are shared, not copied.
type Pair[Internal, Public any] struct{}

// typePair is the source and the target of a copy.
type typePair struct{ from, to reflect.Type }

// declared holds the internal and the public type of each Pair.
var declared []typePair

// New declares a Pair. Assign it to a package-level variable, so that Check knows of it.
func New[Internal, Public any]() Pair[Internal, Public] {
	declared = append(declared, typePair{reflect.TypeFor[Internal](), reflect.TypeFor[Public]()})
	return Pair[Internal, Public]{}
}

// Public returns the public form of a value, or nil for nil.
func (Pair[Internal, Public]) Public(value *Internal) *Public { return convert[Public](value) }

// Internal returns the internal form of a value, or nil for nil.
func (Pair[Internal, Public]) Internal(value *Public) *Internal { return convert[Internal](value) }

func convert[To, From any](from *From) *To {
	var to *To
	copyValue(reflect.ValueOf(&to).Elem(), reflect.ValueOf(from))
	return to
}

// copyValue fills a zero value. Nil and empty slices stay distinct, as they are in JSON.
func copyValue(to, from reflect.Value) {
	if to.Type() == from.Type() {
		to.Set(from)
		return
	}
	switch from.Kind() {
	case reflect.Pointer:
		if from.IsNil() {
			return
		}
		to.Set(reflect.New(to.Type().Elem()))
		copyValue(to.Elem(), from.Elem())
	case reflect.Slice:
		if from.IsNil() {
			return
		}
		to.Set(reflect.MakeSlice(to.Type(), from.Len(), from.Len()))
		for i := range from.Len() {
			copyValue(to.Index(i), from.Index(i))
		}
	case reflect.Struct:
		for _, field := range sharedFields(typePair{from.Type(), to.Type()}) {
			copyValue(to.Field(field.to), from.Field(field.from))
		}
	default:
		to.Set(from.Convert(to.Type()))
	}
}

// fieldPair is the position of one field in the source and in the target.
type fieldPair struct{ from, to int }

// fieldCache maps a typePair to its []fieldPair, since a result may list a million partitions.
var fieldCache sync.Map

func sharedFields(types typePair) []fieldPair {
	if cached, ok := fieldCache.Load(types); ok {
		return cached.([]fieldPair)
	}
	var shared []fieldPair
	for field := range types.from.Fields() {
		if twin, ok := twinOf(field, types.to); ok {
			shared = append(shared, fieldPair{field.Index[0], twin.Index[0]})
		}
	}
	fieldCache.Store(types, shared)
	return shared
}

// twinOf finds the exported field of the same name that other declares itself.
func twinOf(field reflect.StructField, other reflect.Type) (reflect.StructField, bool) {
	twin, found := other.FieldByName(field.Name)
	return twin, found && twin.IsExported() && len(twin.Index) == 1
}
