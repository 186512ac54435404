package upstream

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestBatchFileArgumentsStayText(t *testing.T) {
	line, err := batchCommandLine(`C:\Program Files\nodejs\npx.cmd`, []string{`C:\My Files\`, `a&b`, `say \"hi`, `%PATH%`})
	require.NoError(t, err)
	require.Equal(t, `cmd.exe /d /e:on /v:off /s /c ""C:\Program Files\nodejs\npx.cmd" "C:\My Files\\" "a&b" "say \\""hi" "%%cd:~,%PATH%%cd:~,%""`, line)

	_, err = batchCommandLine("npx.cmd", []string{"a\nb"})
	require.ErrorContains(t, err, "cannot take")
}
