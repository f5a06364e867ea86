<testsuite><testcase classname="T" name="s"><skipped message="later"/></testcase></testsuite>
