# Writes JUnit XML to standard output.

xml_escape() {
    tr -cd '\11\12\40-\176' | sed 's/&/\&amp;/g; s/</\&lt;/g; s/>/\&gt;/g; s/"/\&quot;/g'
}

# junit_pass CLASSNAME NAME
junit_pass() {
    printf '  <testcase classname="%s" name="%s"/>\n' "$1" "$2"
}

# junit_failure CLASSNAME NAME LOG: the message is the log's first error, the body its start.
junit_failure() {
    printf '  <testcase classname="%s" name="%s"><failure message="%s">%s</failure></testcase>\n' "$1" "$2" \
        "$({ grep -E '(error|fatal)[^:/]*:' "$3" || cat "$3"; } | sed -n 1p | xml_escape)" \
        "$(sed -n 1,40p "$3" | xml_escape)"
}

# junit_report NAME CASES_FILE
junit_report() {
    echo '<?xml version="1.0" encoding="UTF-8"?>'
    printf '<testsuite name="%s" tests="%s" failures="%s">\n' "$1" \
        "$(grep -c '<testcase ' "$2")" "$(grep -c '<failure ' "$2")"
    cat "$2"
    echo '</testsuite>'
}
