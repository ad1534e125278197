package self

func shedPages() {}
