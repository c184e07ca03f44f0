-- Each elementwise function on its own: the rows have the functions' names.
return require "lunarray"
