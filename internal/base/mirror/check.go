package mirror

import (
	"errors"
	"fmt"
	"reflect"
)

// Check reports each way in which a declared Pair would lose a field or change its JSON. A test calls it.
//
// Each exported internal field needs a public one with the same name and tag, in the same order, unless it is
// tagged `json:"-"`. Only the outermost public struct may have further fields, which its command fills in.
func Check() error {
	var problems []error
	for _, pair := range declared {
		problems = append(problems, checkStruct(pair.from, pair.to))
	}
	return errors.Join(problems...)
}

func checkStruct(internal, public reflect.Type) error {
	var problems []error
	previous := -1
	for field := range internal.Fields() {
		twin, found := twinOf(field, public)
		if !found {
			if field.IsExported() && field.Tag.Get("json") != "-" {
				problems = append(problems, fmt.Errorf("%s lacks the field %s of %s", public, field.Name, internal))
			}
			continue
		}
		sameKey := twin.Tag.Get("json") == field.Tag.Get("json") && twin.Anonymous == field.Anonymous
		if !sameKey || twin.Index[0] < previous {
			problems = append(problems,
				fmt.Errorf("%s.%s needs the tag and the place that it has in %s", public, field.Name, internal))
		}
		previous = twin.Index[0]
		problems = append(problems, checkType(field.Type, twin.Type))
	}
	return errors.Join(problems...)
}

func checkType(internal, public reflect.Type) error {
	kind := internal.Kind()
	switch {
	case internal == public:
		return nil
	case kind != public.Kind():
		return fmt.Errorf("%s cannot stand for %s", public, internal)
	case kind == reflect.Pointer || kind == reflect.Slice:
		return checkType(internal.Elem(), public.Elem())
	case kind == reflect.Struct:
		return errors.Join(checkStruct(internal, public), checkAllFilled(internal, public))
	case !internal.ConvertibleTo(public):
		return fmt.Errorf("%s cannot be converted to %s", internal, public)
	}
	return nil
}

func checkAllFilled(internal, public reflect.Type) error {
	for field := range public.Fields() {
		if _, found := twinOf(field, internal); field.IsExported() && !found {
			return fmt.Errorf("%s.%s stays empty, since %s has no such field", public, field.Name, internal)
		}
	}
	return nil
}
