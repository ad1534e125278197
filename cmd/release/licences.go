package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/google/licenseclassifier/v2/assets"
)

// licences returns the notices of all that a platform's binary holds of other people's work.
func (r release) licences(p platform) ([]byte, error) {
	owners, err := r.moduleLicences(p)
	if err != nil {
		return nil, err
	}
	editor, err := os.ReadFile(filepath.Join(r.source, "protocol", "console", "page", "lib", "LICENSES.txt"))
	if err != nil {
		return nil, err
	}
	owners[string(editor)] = []string{"CodeMirror, the console's editor"}
	for _, c := range componentsOf(p) {
		text, err := assets.ReadLicenseFile("License/" + c.licence)
		if err != nil {
			return nil, err
		}
		owners[string(text)] = append(owners[string(text)], c.name+": "+c.notice)
	}

	var sections []string
	rule := strings.Repeat("=", 80)
	for text, names := range owners {
		slices.Sort(names)
		sections = append(sections,
			fmt.Sprintf("%[1]s\n%s\n%[1]s\n\n%[3]s\n", rule, strings.Join(names, "\n"), strings.Trim(text, "\r\n")))
	}
	slices.Sort(sections)
	return append(render("licences.txt", p), strings.Join(sections, "\n")...), nil
}

// linkedPackage is what go list says of a package.
type linkedPackage struct {
	Dir    string
	Module *struct {
		Path, Version, Dir string
		Main               bool
	}
}

var licenceFile = regexp.MustCompile(`(?i)^((un)?licen[cs]e|copying|copyright|notice|patents)([-_.].*)?$`)

// moduleLicences maps each licence's text to the files that hold it, in the Go modules that are linked.
// A package is covered by the files of its own folder, and of those above it in its module.
func (r release) moduleLicences(p platform) (map[string][]string, error) {
	listing, err := r.goCommand(p, "list", "-deps", "-json=Dir,Module", "./cmd/duckherd").Output()
	if err != nil {
		return nil, fmt.Errorf("go list: %w", err)
	}
	labels := map[string]string{} // by the file's path
	for decoder := json.NewDecoder(bytes.NewReader(listing)); decoder.More(); {
		var linked linkedPackage
		if err := decoder.Decode(&linked); err != nil {
			return nil, err
		}
		if linked.Module == nil || linked.Module.Main {
			continue
		}
		found, err := linked.licenceFiles()
		if err != nil {
			return nil, err
		}
		maps.Copy(labels, found)
	}
	owners := map[string][]string{}
	for file, label := range labels {
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		owners[string(text)] = append(owners[string(text)], label)
	}
	return owners, nil
}

// licenceFiles maps the path of each file that covers the package to a label for it.
func (linked linkedPackage) licenceFiles() (map[string]string, error) {
	module, labels := linked.Module, map[string]string{}
	for dir := linked.Dir; len(dir) >= len(module.Dir); dir = filepath.Dir(dir) {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		for _, file := range entries {
			if !file.IsDir() && licenceFile.MatchString(file.Name()) && filepath.Ext(file.Name()) != ".go" {
				labels[filepath.Join(dir, file.Name())] = path.Join(module.Path+"@"+module.Version,
					filepath.ToSlash(dir[len(module.Dir):]), file.Name())
			}
		}
	}
	if len(labels) == 0 {
		return nil, fmt.Errorf("the module %s has no licence file, so it cannot be shipped", module.Path)
	}
	return labels, nil
}
