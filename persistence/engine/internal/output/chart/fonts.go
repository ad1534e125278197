package chart

import (
	"bytes"
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"codeberg.org/go-fonts/dejavu/dejavusans"
	"codeberg.org/go-fonts/dejavu/dejavusansbold"
	"github.com/go-text/typesetting/font"
	"github.com/go-text/typesetting/font/opentype"
	"github.com/go-text/typesetting/font/opentype/tables"
	"github.com/go-text/typesetting/shaping"

	"github.com/duckherd/duckherd/persistence/system"
)

// FontDirs is where the system keeps fonts. The typesetting module's own
// scanner is not used, since its init would slow the start of every process.
var FontDirs = func() []string {
	home, _ := os.UserHomeDir() // without a home folder, the first three are simply not found
	if windows := system.OwnFolder(); windows != "" {
		return []string{home + `\AppData\Local\Microsoft\Windows\Fonts`, windows + `\Fonts`}
	}
	return []string{
		home + "/.local/share/fonts", home + "/.fonts", home + "/Library/Fonts",
		"/usr/local/share/fonts", "/usr/share/fonts", "/Library/Fonts", "/System/Library/Fonts",
	}
}

// fonts has a face for each character of one picture. DejaVu Sans is built in,
// and the system's fonts are read only for what it lacks.
type fonts struct {
	regular, bold *font.Face
	fallbacks     []*font.Face
	// system lists the system's fonts. It is nil until one is needed.
	system []systemFont
	// missing has the characters that no font has.
	missing []rune

	segmenter shaping.Segmenter
	shaper    shaping.HarfbuzzShaper
}

// systemFont is one font of a file that may hold several.
type systemFont struct {
	path  string
	index int
	cmap  font.Cmap
}

func loadFonts() (f *fonts, err error) {
	f = new(fonts)
	if f.regular, err = font.ParseTTF(bytes.NewReader(dejavusans.TTF)); err != nil {
		return nil, err
	}
	f.bold, err = font.ParseTTF(bytes.NewReader(dejavusansbold.TTF))
	return f, err
}

// preferredFace picks a face for each character, and tries first before any other.
type preferredFace struct {
	*fonts
	first *font.Face
}

func (p preferredFace) ResolveFace(r rune) *font.Face {
	for _, face := range append([]*font.Face{p.first, p.regular}, p.fallbacks...) {
		if draws(face, r) {
			return face
		}
	}
	if slices.Contains(p.missing, r) || !unicode.IsGraphic(r) {
		return p.first
	}
	if face := p.takeSystemFont(r); face != nil {
		return face
	}
	p.missing = append(p.missing, r)
	return p.first
}

// draws reports whether a face has an outline for r. Fonts of emoji may have only bitmaps.
func draws(face *font.Face, r rune) bool {
	glyph, ok := face.NominalGlyph(r)
	if !ok {
		return false
	}
	outline, ok := face.GlyphDataOutline(glyph)
	return ok && (len(outline.Segments) > 0 || !unicode.In(r, unicode.L, unicode.S))
}

func (f *fonts) takeSystemFont(r rune) *font.Face {
	if f.system == nil {
		f.system = systemFonts()
	}
	for _, candidate := range f.system {
		if _, has := candidate.cmap.Lookup(r); !has {
			continue
		}
		var face *font.Face
		readFontFile(candidate.path, func(index int, loader *opentype.Loader) {
			if index != candidate.index {
				return
			}
			if loaded, err := font.NewFont(loader); err == nil {
				face = font.NewFace(loaded)
			}
		})
		if face != nil && draws(face, r) {
			f.fallbacks = append(f.fallbacks, face)
			return face
		}
	}
	return nil
}

// systemFonts reads which characters each font has. The plainest come first.
func systemFonts() []systemFont {
	found := []systemFont{}
	for _, dir := range FontDirs() {
		// A font that cannot be read is skipped.
		_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
			if !slices.Contains([]string{".ttf", ".otf", ".ttc", ".otc"}, strings.ToLower(filepath.Ext(path))) {
				return nil
			}
			readFontFile(path, func(index int, loader *opentype.Loader) {
				raw, _ := loader.RawTable(opentype.MustNewTag("cmap"))
				table, _, _ := tables.ParseCmap(raw)
				if cmap, _, err := font.ProcessCmap(table, tables.FPNone); err == nil {
					found = append(found, systemFont{path, index, cmap})
				}
			})
			return nil
		})
	}
	slices.SortStableFunc(found, func(a, b systemFont) int { return cmp.Compare(styleRank(a.path), styleRank(b.path)) })
	return found
}

// styleRank is lower for a font whose file's name suggests a plain style.
func styleRank(path string) (score int) {
	for _, word := range []string{
		"bold", "black", "italic", "oblique", "light", "thin", "medium", "serif", "mono", "condensed",
	} {
		score += strings.Count(strings.ToLower(filepath.Base(path)), word)
	}
	if strings.HasPrefix(filepath.Base(path), "LastResort") { // macOS's, which has a box for every character
		score += 100
	}
	return score
}

func readFontFile(path string, each func(index int, loader *opentype.Loader)) {
	file, err := os.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	loaders, _ := opentype.NewLoaders(file)
	for i, loader := range loaders {
		each(i, loader)
	}
}
