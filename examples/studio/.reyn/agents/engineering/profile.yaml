name: engineering
role: Code, databases, SQL, websites, HTML, CSS
