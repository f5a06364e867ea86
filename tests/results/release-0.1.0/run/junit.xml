<?xml version="1.0" encoding="utf-8"?>
<testsuites name="orchestrate" tests="16" failures="1" errors="5" skipped="5"                                                                          >
<testsuite name="good [cuda12.4]" tests="1" failures="0" errors="0" skipped="0" time="0.055">
<properties><property name="cell" value="cuda12.4"/><property name="cuda" value="12.4"/></properties>
<testcase classname="good.T" name="ok [cuda12.4]" time="0.000"/>
</testsuite>
<testsuite name="bad [cuda12.4]" tests="2" failures="1" errors="0" skipped="0" time="0.061">
<properties><property name="cell" value="cuda12.4"/><property name="cuda" value="12.4"/></properties>
<testcase classname="bad.T" name="ok [cuda12.4]" time="0.000"/>
<testcase classname="bad.T" name="bad [cuda12.4]" time="0.000"><failure message="wrong sum" type="failed">gemm.cu:7: wrong sum</failure></testcase>
</testsuite>
<testsuite name="known [cuda12.4]" tests="2" failures="0" errors="0" skipped="1" time="0.052">
<properties><property name="cell" value="cuda12.4"/><property name="cuda" value="12.4"/></properties>
<testcase classname="known.T" name="ok [cuda12.4]" time="0.000"/>
<testcase classname="known.T" name="bad [cuda12.4]" time="0.000"><skipped message="known issue: rounding" type="known">gemm.cu:7: wrong sum</skipped></testcase>
</testsuite>
<testsuite name="stopped [cuda12.4]" tests="3" failures="0" errors="1" skipped="1" time="0.061">
<properties><property name="cell" value="cuda12.4"/><property name="cuda" value="12.4"/></properties>
<testcase classname="stopped.T" name="ok [cuda12.4]" time="0.000"/>
<testcase classname="stopped.T" name="bad [cuda12.4]" time="0.000"><skipped message="known issue: rounding" type="known">gemm.cu:7: wrong sum</skipped></testcase>
<testcase classname="stopped" name="(suite) [cuda12.4]" time="0"><error message="its command may have stopped at a known failure, before other tests; add `|| true` to let it go on" type="error" /></testcase>
</testsuite>
<testsuite name="skips [cuda12.4]" tests="2" failures="0" errors="1" skipped="1" time="0.058">
<properties><property name="cell" value="cuda12.4"/><property name="cuda" value="12.4"/></properties>
<testcase classname="skips.T" name="s [cuda12.4]" time="0.000"><skipped message="later" type="skipped">later</skipped></testcase>
<testcase classname="skips" name="(suite) [cuda12.4]" time="0"><error message="all tests were skipped" type="error" /></testcase>
</testsuite>
<testsuite name="silent [cuda12.4]" tests="1" failures="0" errors="1" skipped="0" time="0.059">
<properties><property name="cell" value="cuda12.4"/><property name="cuda" value="12.4"/></properties>
<testcase classname="silent" name="(suite) [cuda12.4]" time="0"><error message="the process exited with status 0 and wrote no JUnit file to $RESULTS_DIR" type="error" /></testcase>
</testsuite>
<testsuite name="late [cuda12.4]" tests="2" failures="0" errors="1" skipped="0" time="0.033">
<properties><property name="cell" value="cuda12.4"/><property name="cuda" value="12.4"/></properties>
<testcase classname="late.T" name="ok [cuda12.4]" time="0.000"/>
<testcase classname="late" name="(suite) [cuda12.4]" time="0"><error message="the process exited with status 7 after its last test, and no reported failure explains that" type="failed" /></testcase>
</testsuite>
<testsuite name="broken [cuda12.4]" tests="1" failures="0" errors="1" skipped="0" time="0.000">
<properties><property name="cell" value="cuda12.4"/><property name="cuda" value="12.4"/></properties>
<testcase classname="broken" name="(suite) [cuda12.4]" time="0"><error message="a.cu(3): error: no such name" type="build_failed">a.cu(3): error: no such name
</error></testcase>
</testsuite>
<testsuite name="excused [cuda12.4]" tests="1" failures="0" errors="0" skipped="1" time="0.000">
<properties><property name="cell" value="cuda12.4"/><property name="cuda" value="12.4"/></properties>
<testcase classname="excused" name="(suite) [cuda12.4]" time="0"><skipped message="b.cu(4): error: gone" type="build_failed">b.cu(4): error: gone
</skipped></testcase>
</testsuite>
<testsuite name="kernels [cuda12.4]" tests="1" failures="0" errors="0" skipped="1" time="0.000">
<properties><property name="cell" value="cuda12.4"/><property name="cuda" value="12.4"/></properties>
<testcase classname="kernels" name="(suite) [cuda12.4]" time="0"><skipped message="it needs a GPU, and gpus is none" type="not_run" /></testcase>
</testsuite>
</testsuites>
