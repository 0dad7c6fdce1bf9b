package jsonscan

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"
)

var escapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// unquoteString decodes the JSON string whose opening quote has been read, and returns
// what follows it. Invalid UTF-8 and lone surrogates become U+FFFD.
//
// out is scratch space as long as in: decoding never lengthens a string.
func unquoteString(in, out []byte) (decoded string, rest []byte, ok bool) {
	const wordSize = 8
	for i, n := 0, 0; i < len(in); {
		if i+wordSize <= len(in) {
			chunk := binary.LittleEndian.Uint64(in[i:])
			binary.LittleEndian.PutUint64(out[n:], chunk)
			found := specialByteMask(chunk)
			if found == 0 {
				i, n = i+wordSize, n+wordSize
				continue
			}
			plain := bits.TrailingZeros64(found) / wordSize
			i, n = i+plain, n+plain
		}
		switch b := in[i]; {
		case b == '\\' && i+1 < len(in) && escapes[in[i+1]] != 0:
			out[n] = escapes[in[i+1]]
			i, n = i+2, n+1
		case b == '"':
			return toValidUTF8(out[:n]), in[i+1:], true
		case !isSpecialByte(b):
			out[n] = b
			i, n = i+1, n+1
		default:
			r, size := decodeEscapedRune(in[i:])
			if size == 0 {
				return "", nil, false
			}
			i, n = i+size, n+utf8.EncodeRune(out[n:], r)
		}
	}
	return "", nil, false
}

func isSpecialByte(b byte) bool { return b == '"' || b == '\\' || b < ' ' }

// specialByteMask sets the top bit of the first special byte of eight, and of none before it.
func specialByteMask(chunk uint64) uint64 {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	return (((chunk ^ ones*'"') - ones) | ((chunk ^ ones*'\\') - ones) | (chunk - ones*' ')) &^ chunk & highBits
}

// decodeEscapedRune reads \uXXXX, or a surrogate pair of them. The size is 0 if there is neither.
func decodeEscapedRune(in []byte) (r rune, size int) {
	r, ok := decodeCodeUnit(in)
	if !ok {
		return 0, 0
	}
	if utf16.IsSurrogate(r) {
		low, _ := decodeCodeUnit(in[6:])
		if r = utf16.DecodeRune(r, low); r != utf8.RuneError {
			return r, 12
		}
	}
	return r, 6
}

func decodeCodeUnit(in []byte) (rune, bool) {
	var unit [2]byte
	if len(in) < 6 || in[0] != '\\' || in[1] != 'u' {
		return 0, false
	}
	if _, err := hex.Decode(unit[:], in[2:6]); err != nil {
		return 0, false
	}
	return rune(unit[0])<<8 | rune(unit[1]), true
}

func toValidUTF8(b []byte) string {
	if !utf8.Valid(b) {
		b = bytes.ToValidUTF8(b, []byte("\uFFFD"))
	}
	return string(b)
}
