package browser

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// preferences have Firefox choose a free port, and look up no name, so that it reaches nothing but loopback.
const preferences = `user_pref("marionette.port", 0);
user_pref("network.dns.disabled", true);
user_pref("network.proxy.type", 0);
`

type object = map[string]any

// Firefox is a running Firefox with one tab. It has no DevTools protocol, so it is driven by Marionette:
// WebDriver's commands as JSON over TCP, each message after its length and a colon.
type Firefox struct {
	cmd      *exec.Cmd
	conn     net.Conn
	answers  *bufio.Reader
	sent     int
	patience time.Duration
	check    func(error)
}

// StartFirefox starts one that keeps its files under home. check is given the error of each step, which may be nil.
func StartFirefox(home string, patience time.Duration, check func(error)) (*Firefox, error) {
	path, err := exec.LookPath("firefox-esr")
	if err != nil {
		return nil, fmt.Errorf("firefox-esr: %w", ErrAbsent)
	}
	if err := os.WriteFile(filepath.Join(home, "user.js"), []byte(preferences), 0o600); err != nil {
		return nil, err
	}
	cmd := exec.Command(path, "--headless", "--marionette", "--no-remote", "--profile", home)
	cmd.Env = []string{"HOME=" + home, "TMPDIR=" + home, "PATH=" + os.Getenv("PATH")}
	startsGroup(cmd)
	output, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	f := &Firefox{cmd: cmd, patience: patience, check: check}
	if err := f.connect(output); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func (f *Firefox) connect(output io.Reader) (err error) {
	defer time.AfterFunc(f.patience, f.kill).Stop()
	var port string
	for lines := bufio.NewScanner(output); port == ""; {
		if !lines.Scan() {
			return errors.New("firefox ended before it listened")
		}
		_, port, _ = strings.Cut(lines.Text(), "Listening on port ")
	}
	go func() { _, _ = io.Copy(io.Discard, output) }()
	if f.conn, err = net.Dial("tcp", "127.0.0.1:"+port); err != nil {
		return err
	}
	f.answers = bufio.NewReader(f.conn)
	if _, err := f.receive(); err != nil { // its greeting
		return err
	}
	_, err = f.send("WebDriver:NewSession", object{"timeouts": object{"script": f.patience.Milliseconds()}})
	return err
}

func (f *Firefox) kill() { killGroup(f.cmd) }

// Close ends the browser, and waits for that.
func (f *Firefox) Close() {
	defer time.AfterFunc(f.patience, f.kill).Stop()
	if f.conn == nil {
		f.kill()
	} else {
		defer f.conn.Close()
		// In good order if it can, so that no helper process is left writing.
		if _, err := f.send("Marionette:Quit", object{"flags": []string{"eForceQuit"}}); err != nil {
			f.kill()
		}
	}
	_ = f.cmd.Wait()
}

func (f *Firefox) receive() ([]byte, error) {
	var length int
	if _, err := fmt.Fscanf(f.answers, "%d:", &length); err != nil {
		return nil, err
	}
	message := make([]byte, length)
	_, err := io.ReadFull(f.answers, message)
	return message, err
}

// send returns the value of a command.
func (f *Firefox) send(command string, params object) (json.RawMessage, error) {
	f.sent++
	message, _ := json.Marshal([]any{0, f.sent, command, params}) // strings and numbers
	_ = f.conn.SetDeadline(time.Now().Add(2 * f.patience))        // a closed connection shows below
	if _, err := fmt.Fprintf(f.conn, "%d:%s", len(message), message); err != nil {
		return nil, err
	}
	var failure struct{ Error, Message string }
	var result struct{ Value json.RawMessage }
	answer, err := f.receive()
	if err == nil {
		err = json.Unmarshal(answer, &[]any{new(int), new(int), &failure, &result})
	}
	if err == nil && failure.Error != "" {
		err = fmt.Errorf("%s: %s: %s", command, failure.Error, failure.Message)
	}
	return result.Value, err
}

func (f *Firefox) do(command string, params object) {
	_, err := f.send(command, params)
	f.check(err)
}

func (f *Firefox) evaluate(expression string) (json.RawMessage, error) {
	return f.send("WebDriver:ExecuteScript", object{"script": "return " + expression})
}

func (f *Firefox) until(what, expression string) json.RawMessage {
	value, err := f.evaluate(fmt.Sprintf(watch, expression))
	if err != nil {
		text, _ := f.evaluate("document.body.innerText")
		err = fmt.Errorf("waiting for %s: %w. The page reads:\n%.3000s", what, err, text)
	}
	f.check(err)
	return value
}

// Visit loads an address.
func (f *Firefox) Visit(url string) { f.do("WebDriver:Navigate", object{"url": url}) }

// See waits for an element whose text has all the parts.
func (f *Firefox) See(selector string, parts ...string) {
	f.until(fmt.Sprintf("%s with %q", selector, parts), "Boolean("+find(selector, parts)+")")
}

// Click clicks the middle of an element. A key comes first, so that it is never half of a double click.
func (f *Firefox) Click(selector string, parts ...string) {
	const shift = "\uE008"
	f.Press(shift)
	var at Point
	f.check(json.Unmarshal(f.until(fmt.Sprintf("%s with %q to click", selector, parts),
		fmt.Sprintf(middle, find(selector, parts))), &at))
	f.perform("pointer", []object{
		{"type": "pointerMove", "x": int(at[0]), "y": int(at[1])},
		{"type": "pointerDown", "button": 0},
		{"type": "pointerUp", "button": 0},
	})
}

// Press presses each key in turn.
func (f *Firefox) Press(keys string) {
	var actions []object
	for _, key := range keys {
		actions = append(actions, object{"type": "keyDown", "value": string(key)},
			object{"type": "keyUp", "value": string(key)})
	}
	f.perform("key", actions)
}

func (f *Firefox) perform(device string, actions []object) {
	f.do("WebDriver:PerformActions", object{"actions": []object{{"type": device, "id": device, "actions": actions}}})
}
