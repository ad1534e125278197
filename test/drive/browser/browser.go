// Package browser uses a page in a real Chromium or Firefox as a person does: with the
// mouse and the keys, and by what can be seen.
package browser

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/security"
	"github.com/chromedp/chromedp"
)

// ErrAbsent says that there is no browser to start.
var ErrAbsent = errors.New("the browser is not on the PATH")

// Browser is a running Chromium.
type Browser struct {
	ctx  context.Context
	stop func()
	// patience bounds each step of a tab.
	patience time.Duration
}

// Start starts a browser that keeps its files under home, and reaches nothing but loopback.
func Start(home string, patience time.Duration) (*Browser, error) {
	path, err := exec.LookPath("chromium")
	if err != nil {
		return nil, fmt.Errorf("chromium: %w", ErrAbsent)
	}
	allocator, free := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.StartTimeout(patience), chromedp.Env("HOME="+home),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	)...)
	ctx, cancel := chromedp.NewContext(allocator)
	b := &Browser{ctx: ctx, stop: func() { cancel(); free() }, patience: patience}
	if err := chromedp.Do(ctx); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

// Close ends the browser, and waits for that.
func (b *Browser) Close() {
	_ = chromedp.Cancel(b.ctx) // in good order if it can, so that no helper process is left writing
	b.stop()
}

// Tab is a page with cookies and storage of its own.
type Tab struct {
	ctx      context.Context
	Close    func()
	patience time.Duration
	// check is given the error of each step, which may be nil.
	check func(error)

	mu     sync.Mutex
	faults []string
}

// Open opens a tab, which saves what it downloads in a folder.
func (b *Browser) Open(url, downloads string, check func(error)) *Tab {
	return b.open(chromedp.WithNewBrowserContext(), url, downloads, check)
}

// OpenBeside opens a tab that shares the cookies and local storage of another.
func (b *Browser) OpenBeside(other *Tab, url, downloads string) *Tab {
	profile := chromedp.WithExistingBrowserContext(chromedp.FromContext(other.ctx).BrowserContextID)
	return b.open(profile, url, downloads, other.check)
}

func (b *Browser) open(profile chromedp.ContextOption, url, downloads string, check func(error)) *Tab {
	ctx, cancel := chromedp.NewContext(b.ctx, profile)
	t := &Tab{ctx: ctx, Close: cancel, patience: b.patience, check: check}
	check(chromedp.Do(ctx))
	messages := chromedp.Console(ctx)
	go func() {
		for message, err := range messages {
			if err == nil && (message.IsException() || message.Source == "security") {
				t.mu.Lock()
				t.faults = append(t.faults, fmt.Sprint(message.URL, ":", message.Line+1, ": ", message.Text))
				t.mu.Unlock()
			}
		}
	}()
	_, err := chromedp.CallBrowser(ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{
		Behavior: "allow", DownloadPath: downloads, BrowserContextID: chromedp.FromContext(ctx).BrowserContextID,
	})
	check(err)
	_, err = chromedp.Call(ctx, emulation.SetFocusEmulationEnabled,
		emulation.SetFocusEmulationEnabledParams{Enabled: true})
	check(err)
	t.Resize(1280, 900)
	t.Visit(url)
	return t
}

// Faults returns the page's uncaught exceptions, and its breaches of its security policy.
func (t *Tab) Faults() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.faults
}

func run[T any](t *Tab, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(t.ctx, t.patience)
	defer cancel()
	return chromedp.Run(ctx, action)
}

func (t *Tab) do(action chromedp.Action[chromedp.Void]) {
	_, err := run(t, action)
	t.check(err)
}

// Visit loads an address.
func (t *Tab) Visit(url string) { t.do(chromedp.Navigate(url)) }

// TrustAnyCertificate lets the tab load a server whose certificate is self-signed.
func (t *Tab) TrustAnyCertificate() {
	_, err := chromedp.Call(t.ctx, security.SetIgnoreCertificateErrors,
		security.SetIgnoreCertificateErrorsParams{Ignore: true})
	t.check(err)
}

// Reload loads the page again.
func (t *Tab) Reload() { t.do(chromedp.Reload()) }

// Resize sets the size of the page, in CSS pixels.
func (t *Tab) Resize(width, height int64) { t.do(chromedp.EmulateViewport(width, height)) }

// Press presses each key in turn, with the modifiers held.
func (t *Tab) Press(keys string, modifiers ...chromedp.Modifier) {
	t.do(chromedp.KeyEvent(keys, chromedp.KeyModifiers(modifiers...)))
}

// Eval returns a JavaScript expression's value as a string.
func (t *Tab) Eval(expression string) string {
	value, err := run(t, chromedp.Evaluate[string]("String("+expression+")"))
	t.check(err)
	return value
}

// watch is a promise of an expression's value once it is truthy.
const watch = `new Promise((resolve) => {
	const look = () => { const found = %s; found ? resolve(found) : setTimeout(look, 5) };
	look();
})`

// until returns an expression's value once it is truthy.
func until[T any](t *Tab, what, expression string) T {
	value, err := run(t, chromedp.Evaluate[T](fmt.Sprintf(watch, expression), chromedp.EvalAwaitPromise))
	if err != nil {
		err = fmt.Errorf("waiting for %s: %w. The page has the faults %q, and reads:\n%.3000s", what, err, t.Faults(),
			t.Eval("document.body.innerText"))
	}
	t.check(err)
	return value
}

// Until waits for a JavaScript expression to be truthy.
func (t *Tab) Until(expression string) { until[bool](t, expression, "Boolean("+expression+")") }

// all is a function that returns the elements that a selector fits, in the page and in the editor's shadow root.
const all = `((selector) => [document, document.querySelector(".editor")?.shadowRoot]
	.flatMap((root) => [...root?.querySelectorAll(selector) ?? []]))`

// find is an expression for the first element in sight that a selector fits and that has all the parts in its text.
func find(selector string, parts []string) string {
	quoted, _ := json.Marshal(append([]string{selector}, parts...))
	return fmt.Sprintf(`(([selector, ...parts]) => %s(selector).find((e) =>
		e.checkVisibility() && !e.closest("[inert]") && parts.every((part) => e.textContent.includes(part))))(%s)`,
		all, quoted)
}

// See waits for an element whose text has all the parts.
func (t *Tab) See(selector string, parts ...string) {
	until[bool](t, fmt.Sprintf("%s with %q", selector, parts), "Boolean("+find(selector, parts)+")")
}

// SeeNo waits until there is no such element.
func (t *Tab) SeeNo(selector string, parts ...string) {
	until[bool](t, fmt.Sprintf("no %s with %q", selector, parts), "!"+find(selector, parts))
}

// Type puts text in the place of what a field has.
func (t *Tab) Type(selector, text string) {
	t.See(selector)
	t.Eval(find(selector, nil) + ".focus()") // a click would miss a field that moves meanwhile
	if t.Eval(`document.activeElement.matches(".editor")`) == "true" {
		t.Press("a", chromedp.ModifierCtrl)
	} else {
		t.Eval("document.activeElement.select()")
	}
	_, err := chromedp.Call(t.ctx, input.InsertText, input.InsertTextParams{Text: text})
	t.check(err)
}

// Choose picks the option with that value.
func (t *Tab) Choose(selector, value string) {
	t.See(selector)
	t.Eval(fmt.Sprintf(`["input", "change"].map((type) => Object.assign(%s, {value: %q}).dispatchEvent(new Event(type, {bubbles: true})))`, find(selector, nil), value))
}

// Screenshot saves a picture of what is in sight.
func (t *Tab) Screenshot(path string) {
	picture, err := run(t, chromedp.CaptureScreenshot())
	t.check(err)
	t.check(os.WriteFile(path, picture, 0o600))
}
