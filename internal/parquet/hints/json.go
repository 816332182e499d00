package hints

import (
	"encoding/json"
	"maps"
	"strings"
)

// object is a JSON object, so that members that we do not know survive.
type object = map[string]any

func decodeObject(text string) (object, error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var decoded object
	if decoder.Decode(&decoded) != nil || decoded == nil || decoder.More() {
		return nil, errUnreadable
	}
	return decoded, nil
}

func encodeJSON(value any) string {
	text, _ := json.Marshal(value) // It was decoded from JSON.
	return string(text)
}

// objectsIn returns the items of a JSON array, if all are objects.
func objectsIn(value any) (objects []object, ok bool) {
	items, ok := value.([]any)
	for _, item := range items {
		member, isObject := item.(object)
		if !isObject {
			return nil, false
		}
		objects = append(objects, member)
	}
	return objects, ok
}

func textAt(o object, key string) string {
	text, _ := o[key].(string)
	return text
}

func objectAt(o object, key string) object {
	member, _ := o[key].(object)
	return member
}

// with returns a copy of o in which one member is set.
func with(o object, key string, value any) object {
	changed := object{}
	maps.Copy(changed, o)
	changed[key] = value
	return changed
}

// without returns a copy of o that lacks some members.
func without(o object, keys ...string) object {
	changed := object{}
	maps.Copy(changed, o)
	for _, key := range keys {
		delete(changed, key)
	}
	return changed
}
