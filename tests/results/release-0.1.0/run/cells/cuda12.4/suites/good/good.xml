<testsuite><testcase classname="T" name="ok"/></testsuite>
