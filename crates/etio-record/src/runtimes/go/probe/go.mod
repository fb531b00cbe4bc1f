module etio/probe

go 1.19
