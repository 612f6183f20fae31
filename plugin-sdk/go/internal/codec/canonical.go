package codec

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Canonical is the one spelling of a value that every SDK hashes: keys sorted, no spaces, and only
// the escapes that JSON demands. encoding/json escapes more, and keeps a struct's order.
func Canonical(value any) []byte {
	return appendValue(nil, Plain(value))
}

func appendValue(out []byte, value any) []byte {
	switch value := value.(type) {
	case map[string]any:
		out = append(out, '{')
		for i, key := range slices.Sorted(maps.Keys(value)) {
			out = appendValue(append(appendString(separate(out, i), key), ':'), value[key])
		}
		return append(out, '}')
	case []any:
		out = append(out, '[')
		for i, item := range value {
			out = appendValue(separate(out, i), item)
		}
		return append(out, ']')
	case string:
		return appendString(out, value)
	case float64:
		if size := math.Abs(value); size < 1e-5 || size >= 1e16 {
			return append(out, strings.Replace(strconv.FormatFloat(value, 'e', -1, 64), "e-0", "e-", 1)...)
		}
	}
	return append(out, Encode(value)...)
}

func separate(out []byte, index int) []byte {
	if index == 0 {
		return out
	}
	return append(out, ',')
}

func appendString(out []byte, text string) []byte {
	const special, escaped = "\"\\\b\f\n\r\t", `"\bfnrt`
	out = append(out, '"')
	for _, char := range []byte(text) {
		switch i := strings.IndexByte(special, char); {
		case i >= 0:
			out = append(out, '\\', escaped[i])
		case char < ' ':
			out = fmt.Appendf(out, `\u%04x`, char)
		default:
			out = append(out, char)
		}
	}
	return append(out, '"')
}
