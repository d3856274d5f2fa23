# Run as a script: puts the file HEADER in front of each of PROGRAMS.

file(READ ${HEADER} header)
foreach(program IN LISTS PROGRAMS)
    file(READ ${program} text)
    file(WRITE ${program} "${header}${text}")
endforeach()
