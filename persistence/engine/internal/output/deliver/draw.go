package deliver

import (
	"encoding/json"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/output/chart"
	"github.com/duckherd/duckherd/persistence/engine/internal/output/encode"
)

// maxLabel is the most bytes of a value that a chart looks at.
const maxLabel = 1024

func (d Delivery) draw(request op.Chart, table encode.Table, caster *encode.Caster) ([]byte, error) {
	columns := make([]chart.Column, len(table.Columns))
	for i, column := range table.Columns {
		columns[i] = chart.Column{Name: column.Name, Scale: scaleOf(column.Layout)}
	}
	drawing, err := chart.New(request, columns)
	if err != nil {
		return nil, err
	}
	values := encode.Reader{Limit: maxLabel}
	err = caster.EachRow(table, func(cells []encode.Cell, row int) error {
		return drawing.Add(func(column int) (string, bool) {
			text, null := values.Text(cells[column], row)
			return string(text), null
		})
	})
	if err != nil {
		return nil, err
	}
	picture, err := drawing.Draw()
	if err != nil {
		return nil, err
	}
	return json.Marshal(struct {
		Success  bool   `json:"success"`
		Summary  string `json:"summary"`
		RowCount int    `json:"rowCount"`
		Warning  string `json:"warning,omitempty"`
		PNG      []byte `json:"png"`
	}{true, picture.Summary, picture.Rows, d.warningWith(picture.Warnings), picture.PNG})
}

func scaleOf(t *duck.Type) chart.Scale {
	switch t.ID {
	case duck.Date, duck.Timestamp, duck.TimestampS, duck.TimestampMS, duck.TimestampNS, duck.TimestampTZ,
		duck.TimestampTZNS:
		return chart.Moment
	case duck.Time, duck.TimeNS, duck.TimeTZ:
		return chart.Clock
	}
	if t.IsNumber() {
		return chart.Number
	}
	return chart.Category
}
