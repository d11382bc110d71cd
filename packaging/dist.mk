# make install and make dist
