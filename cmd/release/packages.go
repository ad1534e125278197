package main

import (
	"bytes"
	"embed"
	"io/fs"
	"os"
	"path/filepath"
	"text/template"
)

//go:embed files
var files embed.FS

var templates = template.Must(template.ParseFS(files, "files/*.tmpl"))

// render fills in one of the templates in files.
func render(name string, data any) []byte {
	var text bytes.Buffer
	if err := templates.ExecuteTemplate(&text, name+".tmpl", data); err != nil {
		panic(err) // the templates and their data are both ours
	}
	return text.Bytes()
}

//go:embed files/duckherd.js
var launcherScript []byte

func (r release) launcherFile() string { return "duckherd-" + r.Version + ".tgz" }

func (r release) npmFile(p platform) string { return "duckherd-" + p.Name() + "-" + r.Version + ".tgz" }

func (r release) bundleFile(p platform) string { return r.folder(p) + ".mcpb" }

func (r release) folder(p platform) string { return "duckherd-" + r.Version + "-" + p.Name() }

func (r release) archiveFile(p platform) string {
	if p.goos == "windows" {
		return r.folder(p) + ".zip"
	}
	return r.folder(p) + ".tar.gz"
}

// prepare builds a platform's binary, and returns the three archives that hold it.
func (r release) prepare(p platform) ([]archive, error) {
	notices, err := r.licences(p)
	if err != nil {
		return nil, err
	}
	manual, err := r.manual()
	if err != nil {
		return nil, err
	}
	path, err := r.build(p)
	if err != nil {
		return nil, err
	}
	program, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	about := struct {
		platform
		stamp
	}{p, r.stamp}
	licences := entry{"THIRD-PARTY-LICENSES.txt", notices, plain}
	return []archive{
		{r.archiveFile(p), r.folder(p), append(manual, licences, entry{p.Binary(), program, executable})},
		{r.npmFile(p), "package", []entry{
			{"package.json", render("platform.json", about), plain},
			licences,
			{"bin/" + p.Binary(), program, executable},
		}},
		{r.bundleFile(p), "", []entry{
			{"manifest.json", render("manifest.json", about), plain},
			licences,
			{"server/" + p.Binary(), program, executable},
		}},
	}, nil
}

// manual returns the README and the docs.
func (r release) manual() (pages []entry, _ error) {
	source := os.DirFS(r.source)
	add := func(path string, file fs.DirEntry, err error) error {
		if err != nil || file.IsDir() {
			return err
		}
		content, err := fs.ReadFile(source, path)
		page := entry{path, content, plain}
		if bytes.HasPrefix(content, []byte("#!")) { // Windows has no permission to tell it by
			page.mode = executable
		}
		pages = append(pages, page)
		return err
	}
	for _, top := range []string{"README.md", "docs"} {
		if err := fs.WalkDir(source, top, add); err != nil {
			return nil, err
		}
	}
	return pages, nil
}

// packed returns the platforms that the folder has of this version, including any that another machine built.
func (r release) packed() (found []platform) {
	for _, p := range platforms {
		if _, err := os.Stat(filepath.Join(r.out, r.npmFile(p))); err == nil {
			found = append(found, p)
		}
	}
	return found
}

// launcher returns the npm package duckherd, which depends on each packed platform's.
func (r release) launcher() archive {
	about := struct {
		Platforms []platform
		stamp
	}{r.packed(), r.stamp}
	return archive{r.launcherFile(), "package", []entry{
		{"package.json", render("launcher.json", about), plain},
		{"README.md", render("README.md", about), plain},
		{"duckherd.js", launcherScript, executable},
	}}
}
