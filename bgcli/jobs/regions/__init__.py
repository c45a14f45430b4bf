"""`bgcli regions`: a page on which places are drawn with the mouse."""
