package model

import (
	"encoding/base64"
	"image"
	_ "image/gif" // registers the format for image.DecodeConfig, as do the next two
	_ "image/jpeg"
	_ "image/png"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpblock/mcpblock/node"
)

// maxImages bounds the images of one request, within the limits of every provider.
var maxImages = imageTotal{count: 20, bytes: 16 << 20}

const maxImageSidePixels = 8000

// imageTotal is a number of images and the size of their base64 data.
type imageTotal struct{ count, bytes int }

func (t imageTotal) addTotal(other imageTotal) imageTotal {
	return imageTotal{t.count + other.count, t.bytes + other.bytes}
}

func (t imageTotal) exceeds(limit imageTotal) bool {
	return t.count > limit.count || t.bytes > limit.bytes
}

func countImages(results []Result) (total imageTotal) {
	for _, r := range results {
		for _, part := range r.Result.Content {
			if part.Type == node.ImagePart {
				total = total.addTotal(imageTotal{1, len(part.Data)})
			}
		}
	}
	return total
}

// filterImages returns results with a placeholder for each image that providers
// would reject, or for every image if keepValid is false.
func filterImages(results []Result, keepValid bool) (filtered []Result, kept imageTotal) {
	filtered = slices.Clone(results)
	for i := range filtered {
		content := slices.Clone(filtered[i].Result.Content)
		for j, part := range content {
			if part.Type != node.ImagePart {
				continue
			}
			content[j] = node.Part{Type: node.TextPart, Text: DescribeOmittedImage(part)}
			if total := kept.addTotal(imageTotal{1, len(part.Data)}); keepValid && !total.exceeds(maxImages) {
				if mimeType, ok := detectImageType(part.Data); ok {
					content[j], kept = node.Part{Type: node.ImagePart, Data: part.Data, MIMEType: mimeType}, total
				}
			}
		}
		filtered[i].Result.Content = content
	}
	return filtered, kept
}

// DescribeOmittedImage returns the placeholder for an image that the model is not sent.
func DescribeOmittedImage(part node.Part) string { return "[image, " + part.MIMEType + ": not shown]" }

// detectImageType returns the actual type of an image, and whether providers accept it.
// A mislabelled, oversized or corrupt image would fail every later request.
func detectImageType(data string) (mimeType string, ok bool) {
	newReader := func() io.Reader { return base64.NewDecoder(base64.StdEncoding, strings.NewReader(data)) }
	header, _ := io.ReadAll(io.LimitReader(newReader(), 16))
	mimeType = http.DetectContentType(header)
	size, _, _ := image.DecodeConfig(newReader()) // zero for WebP, whose size is not read
	return mimeType, slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, mimeType) && max(size.Width, size.Height) <= maxImageSidePixels
}
