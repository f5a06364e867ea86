<testsuite><testcase classname="T" name="ok"/><testcase classname="T" name="bad"><failure message="wrong sum">gemm.cu:7: wrong sum</failure></testcase></testsuite>
